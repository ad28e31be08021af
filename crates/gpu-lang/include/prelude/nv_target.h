// <nv/target>: statements that depend on what the code is compiled for. That is here a device of capability 8.0.
#pragma once

#define NV_ANY_TARGET 1
#define NV_NO_TARGET 0
#define NV_IS_DEVICE 1
#define NV_IS_HOST 0
#define NV_PROVIDES_SM_35 1
#define NV_PROVIDES_SM_37 1
#define NV_PROVIDES_SM_50 1
#define NV_PROVIDES_SM_52 1
#define NV_PROVIDES_SM_53 1
#define NV_PROVIDES_SM_60 1
#define NV_PROVIDES_SM_61 1
#define NV_PROVIDES_SM_62 1
#define NV_PROVIDES_SM_70 1
#define NV_PROVIDES_SM_72 1
#define NV_PROVIDES_SM_75 1
#define NV_PROVIDES_SM_80 1
#define NV_PROVIDES_SM_86 0
#define NV_PROVIDES_SM_87 0
#define NV_PROVIDES_SM_89 0
#define NV_PROVIDES_SM_90 0
#define NV_PROVIDES_SM_100 0
#define NV_PROVIDES_SM_101 0
#define NV_PROVIDES_SM_103 0
#define NV_PROVIDES_SM_110 0
#define NV_PROVIDES_SM_120 0
#define NV_IS_EXACTLY_SM_35 0
#define NV_IS_EXACTLY_SM_37 0
#define NV_IS_EXACTLY_SM_50 0
#define NV_IS_EXACTLY_SM_52 0
#define NV_IS_EXACTLY_SM_53 0
#define NV_IS_EXACTLY_SM_60 0
#define NV_IS_EXACTLY_SM_61 0
#define NV_IS_EXACTLY_SM_62 0
#define NV_IS_EXACTLY_SM_70 0
#define NV_IS_EXACTLY_SM_72 0
#define NV_IS_EXACTLY_SM_75 0
#define NV_IS_EXACTLY_SM_80 1
#define NV_IS_EXACTLY_SM_86 0
#define NV_IS_EXACTLY_SM_87 0
#define NV_IS_EXACTLY_SM_89 0
#define NV_IS_EXACTLY_SM_90 0
#define NV_IS_EXACTLY_SM_100 0
#define NV_IS_EXACTLY_SM_101 0
#define NV_IS_EXACTLY_SM_103 0
#define NV_IS_EXACTLY_SM_110 0
#define NV_IS_EXACTLY_SM_120 0
#define NV_HAS_FEATURE_SM_90a 0
#define NV_HAS_FEATURE_SM_100a 0
#define NV_HAS_FEATURE_SM_101a 0
#define NV_HAS_FEATURE_SM_103a 0
#define NV_HAS_FEATURE_SM_110a 0
#define NV_HAS_FEATURE_SM_120a 0

// Statements as a block, whether or not they come in round brackets.
#define __GPU_STATEMENTS(text) {__GPU_DROP_MARK(__GPU_MARK text)}
#define __GPU_MARK(...) __GPU_MARK __VA_ARGS__
#define __GPU_DROP_MARK(...) __GPU_PASTE_TO_MARK(__VA_ARGS__)
#define __GPU_PASTE_TO_MARK(...) __GPU_DROPPED##__VA_ARGS__
#define __GPU_DROPPED__GPU_MARK

#define __GPU_ON_TARGET(holds, ...) __GPU_ON_TARGET_##holds(__VA_ARGS__)
#define __GPU_ON_TARGET_1(then, ...) __GPU_STATEMENTS(then)
#define __GPU_ON_TARGET_0(then, otherwise, ...) __GPU_STATEMENTS(otherwise)
#define NV_IF_TARGET(target, ...) __GPU_ON_TARGET(target, __VA_ARGS__, (), ())
#define NV_IF_ELSE_TARGET NV_IF_TARGET

// A macro cannot call itself, so each of up to eight cases has its own.
#define NV_DISPATCH_TARGET(...) __GPU_CASE_1(__VA_ARGS__, 1, (), 1, (), 1, (), 1, (), 1, (), 1, (), 1, (), 1, ())
#define __GPU_CASE_1(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_2(__VA_ARGS__)))
#define __GPU_CASE_2(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_3(__VA_ARGS__)))
#define __GPU_CASE_3(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_4(__VA_ARGS__)))
#define __GPU_CASE_4(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_5(__VA_ARGS__)))
#define __GPU_CASE_5(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_6(__VA_ARGS__)))
#define __GPU_CASE_6(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_7(__VA_ARGS__)))
#define __GPU_CASE_7(target, then, ...) NV_IF_TARGET(target, then, (__GPU_CASE_8(__VA_ARGS__)))
#define __GPU_CASE_8(target, then, ...) NV_IF_TARGET(target, then, (static_assert(false, "more than eight targets");))
