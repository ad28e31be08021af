// Puts the PTX in MODULE at the top level of NVRTC's output. NVRTC drops an asm statement that is outside any function,
// so this one closes its own function, and opens another for the closing brace. The assembler discards both.
extern "C" __device__ __noinline__ __attribute__((used)) void __gpu_before_module() {
    asm volatile("ret; }\n" MODULE "\n.func __gpu_after_module() {");
}
