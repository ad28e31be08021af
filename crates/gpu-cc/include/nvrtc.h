// NVRTC's API. In place of PTX or a cubin it gives an image, which `cuModuleLoadData` takes on any backend.
#ifndef __NVRTC_H__
#define __NVRTC_H__
#include <string.h>

#include <deque>
#include <string>
#include <vector>

#include <gpu_cc/calls.h>

#define __GPU_CC_NVRTC_RESULTS(X) \
    X(NVRTC_SUCCESS) \
    X(NVRTC_ERROR_OUT_OF_MEMORY) \
    X(NVRTC_ERROR_PROGRAM_CREATION_FAILURE) \
    X(NVRTC_ERROR_INVALID_INPUT) \
    X(NVRTC_ERROR_INVALID_PROGRAM) \
    X(NVRTC_ERROR_INVALID_OPTION) \
    X(NVRTC_ERROR_COMPILATION) \
    X(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) \
    X(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION) \
    X(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION) \
    X(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID) \
    X(NVRTC_ERROR_INTERNAL_ERROR)

#define __GPU_CC_NVRTC_RESULT(name) name,
enum nvrtcResult { __GPU_CC_NVRTC_RESULTS(__GPU_CC_NVRTC_RESULT) };

typedef struct _nvrtcProgram {
    // A name and then a text for the source, and the same for each header.
    std::deque<std::string> __files;
    std::deque<std::string> __expressions;
    std::string __image, __log;
}* nvrtcProgram;

namespace __gpu_cc {

struct strings {
    const char* const* first;
    size_t count;
};
extern "C" nvrtcResult __gpu_cc_compile(
    strings files, strings options, strings expressions, void (*keep)(void* keeper, const char* bytes, size_t count),
    void* keeper);

inline std::vector<const char*> pointers_to(const std::deque<std::string>& texts) {
    std::vector<const char*> pointers;
    for (const std::string& text : texts) pointers.push_back(text.c_str());
    return pointers;
}

// A text's size and its copy both include the zero that ends it.
inline nvrtcResult size_of(nvrtcProgram program, std::string _nvrtcProgram::* text, size_t* size) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (!size) return NVRTC_ERROR_INVALID_INPUT;
    *size = strlen((program->*text).c_str()) + 1;
    return NVRTC_SUCCESS;
}
inline nvrtcResult copy_of(nvrtcProgram program, std::string _nvrtcProgram::* text, char* copy) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (!copy) return NVRTC_ERROR_INVALID_INPUT;
    strcpy(copy, (program->*text).c_str());
    return NVRTC_SUCCESS;
}

}  // namespace __gpu_cc

inline const char* nvrtcGetErrorString(nvrtcResult result) {
#define __GPU_CC_NVRTC_NAME(name) \
    if (result == name) return #name;
    __GPU_CC_NVRTC_RESULTS(__GPU_CC_NVRTC_NAME)
    return "NVRTC_ERROR unknown";
}

inline nvrtcResult nvrtcVersion(int* major, int* minor) {
    if (!major || !minor) return NVRTC_ERROR_INVALID_INPUT;
    *major = __GPU_CC_VERSION / 1000;
    *minor = __GPU_CC_VERSION % 1000 / 10;
    return NVRTC_SUCCESS;
}

inline nvrtcResult nvrtcCreateProgram(
    nvrtcProgram* program, const char* source, const char* name, int header_count, const char* const* headers,
    const char* const* header_names) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (!source || header_count < 0 || (header_count > 0 && !(headers && header_names)))
        return NVRTC_ERROR_INVALID_INPUT;
    *program = new _nvrtcProgram();
    (*program)->__files = {name && *name ? name : "default_program", source};
    for (int index = 0; index < header_count; index++) {
        (*program)->__files.push_back(header_names[index]);
        (*program)->__files.push_back(headers[index]);
    }
    return NVRTC_SUCCESS;
}
inline nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
    if (!program || !*program) return NVRTC_ERROR_INVALID_PROGRAM;
    delete *program;
    *program = 0;
    return NVRTC_SUCCESS;
}

inline nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char* const* options) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (option_count < 0 || (option_count > 0 && !options)) return NVRTC_ERROR_INVALID_INPUT;
    const std::vector<const char*> files = __gpu_cc::pointers_to(program->__files);
    const std::vector<const char*> expressions = __gpu_cc::pointers_to(program->__expressions);
    const auto keep = [](void* keeper, const char* bytes, size_t count) {
        ((std::string*)keeper)->assign(bytes, count);
    };
    std::string made;
    const nvrtcResult result = __gpu_cc::__gpu_cc_compile(
        {files.data(), files.size()}, {options, size_t(option_count)}, {expressions.data(), expressions.size()}, keep,
        &made);
    program->__image = result == NVRTC_SUCCESS ? made : "";
    program->__log = result == NVRTC_SUCCESS ? "" : made;
    return result;
}

inline nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* expression) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (!expression) return NVRTC_ERROR_INVALID_INPUT;
    if (!program->__image.empty()) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
    program->__expressions.push_back(expression);
    return NVRTC_SUCCESS;
}
// An image knows a kernel by the expression itself.
inline nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression, const char** name) {
    if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
    if (!expression || !name) return NVRTC_ERROR_INVALID_INPUT;
    if (program->__image.empty()) return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
    for (const std::string& own : program->__expressions)
        if (own == expression) return *name = own.c_str(), NVRTC_SUCCESS;
    return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

#define __GPU_CC_NVRTC_OUTPUT(name, member) \
    inline nvrtcResult name##Size(nvrtcProgram program, size_t* size) { \
        return __gpu_cc::size_of(program, &_nvrtcProgram::member, size); \
    } \
    inline nvrtcResult name(nvrtcProgram program, char* copy) { \
        return __gpu_cc::copy_of(program, &_nvrtcProgram::member, copy); \
    }
__GPU_CC_NVRTC_OUTPUT(nvrtcGetProgramLog, __log)
__GPU_CC_NVRTC_OUTPUT(nvrtcGetPTX, __image)
__GPU_CC_NVRTC_OUTPUT(nvrtcGetCUBIN, __image)
#endif
