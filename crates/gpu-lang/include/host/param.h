// <sys/param.h>
#pragma once
#include <gpu/signal.h>
#include <gpu/unistd.h>
#define NBBY 8
#define MAXPATHLEN PATH_MAX
#define MAXHOSTNAMELEN 64
#define EXEC_PAGESIZE 4096
#define DEV_BSIZE 512
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define howmany(count, size) (((count) + ((size) - 1)) / (size))
#define roundup(count, size) (howmany(count, size) * (size))
#define powerof2(x) (((x) & ((x) - 1)) == 0)
