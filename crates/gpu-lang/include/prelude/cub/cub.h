// CUB's layers for a warp and for a block. Its device layer is for the host to call.
#pragma once

#include <gpu/cub/util.h>

#include <gpu/cub/movement.h>
#include <gpu/cub/neighbours.h>
#include <gpu/cub/reduce.h>
#include <gpu/cub/scan.h>

#include <gpu/cub/sort.h>
