// What inline PTX is translated to: a function for each instruction that src/ptx/forms.rs lists.
#include <gpu/ptx/operands.h>

#include <gpu/ptx/bits.h>
#include <gpu/ptx/float.h>
#include <gpu/ptx/integer.h>

#include <gpu/ptx/convert.h>
#include <gpu/ptx/matrix.h>
#include <gpu/ptx/memory.h>
#include <gpu/ptx/warp.h>
