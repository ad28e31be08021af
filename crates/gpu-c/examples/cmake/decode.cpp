// Decodes a few tokens with the toy model tests/onnx/models/decoder.onnx, whose cache stays on the device.
#include <gpu.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

static void check(gpu_status status) {
    if (status == GPU_STATUS_OK) return;
    std::fprintf(stderr, "%s\n", gpu_last_error());
    std::exit(1);
}

using Outputs = std::unique_ptr<gpu_outputs, decltype(&gpu_outputs_free)>;

// A cache with no tokens at first, and later an output of the last run.
static gpu_tensor cache(const char* name, const Outputs& last, size_t index) {
    static const size_t EMPTY[] = {1, 2, 0, 12};
    return {name, "float32", 4, EMPTY, nullptr, last.get(), index};
}

int main(int count, char** arguments) {
    gpu_device* device;
    gpu_session* session;
    check(gpu_open(nullptr, 0, &device));
    check(gpu_session_open(device, count > 1 ? arguments[1] : "decoder.onnx", &session));

    int64_t token = 1;
    Outputs last(nullptr, gpu_outputs_free);
    for (int step = 0; step < 4; ++step) {
        const size_t shape[] = {1, 1};
        const gpu_tensor ids = {"ids", "int64", 2, shape, &token, nullptr, 0};
        const gpu_tensor inputs[] = {ids, cache("past_keys", last, 1), cache("past_values", last, 2)};
        gpu_outputs* outputs;
        check(gpu_session_run(session, inputs, 3, &outputs));
        last.reset(outputs);

        gpu_tensor logits;
        check(gpu_outputs_read(outputs, 0, &logits));
        const float* scores = static_cast<const float*>(logits.data);
        token = std::max_element(scores, scores + logits.shape[2]) - scores;
        std::printf("%d ", int(token));
    }
    std::printf("\n");
    gpu_session_free(session);
    gpu_device_free(device);
}
