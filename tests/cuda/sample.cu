// sample.cu - an ordinary program on CUDA's runtime: 100 launches, two copies and a memset.
// Given a number, it then prints the nanoseconds that each of so many more launches takes.
#include <chrono>
#include <cstdio>
#include <cstdlib>

static const int COUNT = 1024;

template <typename T> __global__ void add(T *into, const T *from)
{
	into[blockIdx.x * blockDim.x + threadIdx.x] += from[blockIdx.x * blockDim.x + threadIdx.x];
}

static void check(cudaError_t error)
{
	if (error == cudaSuccess)
		return;
	printf("%s\n", cudaGetErrorName(error));
	exit(1);
}

static double time_launches(int count, int *sum, const int *step)
{
	auto start = std::chrono::steady_clock::now();

	for (int i = 0; i < count; i++)
		add<<<1, 32>>>(sum, step);
	check(cudaDeviceSynchronize());
	return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
	               .count() /
	       count;
}

int main(int count, char **words)
{
	static int host[COUNT];
	int *sum, *step;
	long total = 0;

	for (int i = 0; i < COUNT; i++)
		host[i] = i;
	check(cudaMalloc(&sum, sizeof(host)));
	check(cudaMalloc(&step, sizeof(host)));
	check(cudaMemset(sum, 0, sizeof(host)));
	check(cudaMemcpy(step, host, sizeof(host), cudaMemcpyHostToDevice));
	for (int i = 0; i < 100; i++)
		add<<<COUNT / 256, 256>>>(sum, step);
	check(cudaMemcpy(host, sum, sizeof(host), cudaMemcpyDeviceToHost));
	for (int value : host)
		total += value;
	printf("%ld\n", total);
	if (count > 1)
		printf("%.0f\n", time_launches(atoi(words[1]), sum, step));
	return 0;
}
