// The version and the options of POSIX, and the constants of <unistd.h>.
#pragma once
#define _POSIX_VERSION 200809L
#define _POSIX2_VERSION 200809L
#define _POSIX_BARRIERS 200809L
#define _POSIX_MAPPED_FILES 200809L
#define _POSIX_SEMAPHORES 200809L
#define _POSIX_SPIN_LOCKS 200809L
#define _POSIX_THREADS 200809L
#define _POSIX_TIMERS 200809L
#define _POSIX_MONOTONIC_CLOCK 0
#define _XOPEN_VERSION 700
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
