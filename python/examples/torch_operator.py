"""A PyTorch operator made of two CUDA kernels. It runs on CPU tensors and CUDA tensors, so its tests need no GPU.

With GPU_BACKEND=check, the same run also looks for overruns and races in the kernels.
"""

import gpu_rt
import torch

SOURCE = """
template <class T> __global__ void snake(const T* x, T* y, T alpha, long n) {
    long i = blockIdx.x * long(blockDim.x) + threadIdx.x;
    if (i >= n) return;
    T wave = sin(alpha * x[i]);
    y[i] = x[i] + wave * wave / alpha;
}

template <class T> __global__ void snake_backward(const T* x, const T* dy, T* dx, T alpha, long n) {
    long i = blockIdx.x * long(blockDim.x) + threadIdx.x;
    if (i < n) dx[i] = dy[i] * (1 + sin(2 * alpha * x[i]));
}"""
BLOCK = 256
TYPES = {torch.float32: "float", torch.float64: "double"}
FORWARD = {dtype: gpu_rt.RawKernel(SOURCE, f"snake<{name}>") for dtype, name in TYPES.items()}
BACKWARD = {dtype: gpu_rt.RawKernel(SOURCE, f"snake_backward<{name}>") for dtype, name in TYPES.items()}


def blocks(x: torch.Tensor) -> int:
    return int(x.numel() + BLOCK - 1) // BLOCK


def snake_forward(x: torch.Tensor, alpha: float) -> torch.Tensor:
    y = x.new_empty(x.shape)
    FORWARD[x.dtype](blocks(x), BLOCK, (x.contiguous(), y, alpha, x.numel()))
    return y


def snake_gradient(x: torch.Tensor, dy: torch.Tensor, alpha: float) -> torch.Tensor:
    dx = x.new_empty(x.shape)
    BACKWARD[x.dtype](blocks(x), BLOCK, (x.contiguous(), dy.contiguous(), dx, alpha, x.numel()))
    return dx


def keep_inputs(ctx: torch.autograd.function.FunctionCtx, inputs: tuple[torch.Tensor, float], output: object) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.alpha = inputs[1]


snake = torch.library.custom_op("example::snake", snake_forward, mutates_args=())
gradient = torch.library.custom_op("example::snake_gradient", snake_gradient, mutates_args=())
snake.register_fake(lambda x, alpha: x.new_empty(x.shape))
gradient.register_fake(lambda x, dy, alpha: x.new_empty(x.shape))
snake.register_autograd(lambda ctx, dy: (gradient(*ctx.saved_tensors, dy, ctx.alpha), None), setup_context=keep_inputs)


def main() -> None:
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        x = torch.randn(5, 7, dtype=torch.float64, device=device, requires_grad=True)
        torch.testing.assert_close(snake(x.T, 1.5), x.T + torch.sin(1.5 * x.T) ** 2 / 1.5)
        torch.autograd.gradcheck(snake, (x, 1.5))
        print(f"{device}: the values and the gradient are right")


if __name__ == "__main__":
    main()
