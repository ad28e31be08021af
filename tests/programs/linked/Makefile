CC = nvcc
FLAGS = -O2 -std=c++14 -gencode arch=compute_80,code=sm_80 -Xcompiler -Wall,-Wextra -DOFFSET=100

main: main.o scaled.o again.o plain.o warp_size.o
	$(CC) $(FLAGS) $^ -o $@ -lcudart -lm
%.o: %.cu
	$(CC) $(FLAGS) -MMD -dc $< -o $@
%.o: %.cpp
	$(CC) $(FLAGS) -c $<
%.o: %.c
	$(CC) $(FLAGS) -c $<
