#define BASE 99
