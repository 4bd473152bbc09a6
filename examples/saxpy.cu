// y = saxpy(a, x, y): a * x + y on the GPU, for single arrays, written the way first versions often are. It
// allocates and copies on every call, for a kernel that takes next to no time.
//
//   MATLAB:  mexcuda -g saxpy.cu
//   Octave:  nvcc -g -O2 -shared -Xcompiler -fPIC $(mkoctfile -p INCFLAGS) saxpy.cu -o saxpy.mex
//
//   mextop -- octave-cli --eval 'x = ones(1e6, 1, "single"); for i = 1:200, saxpy(2, x, x); end'
#include "mex.h"

__global__ void add_scaled(float a, const float *x, float *y, size_t count)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

static cudaError_t compute(float a, const void *x, const void *y, void *result, size_t count)
{
    size_t bytes = count * sizeof(float);
    float *both;
    cudaError_t status = cudaMalloc(&both, 2 * bytes);
    if (status != cudaSuccess)
        return status;
    cudaMemcpy(both, x, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(both + count, y, bytes, cudaMemcpyHostToDevice);
    add_scaled<<<(count + 255) / 256, 256>>>(a, both, both + count, count);
    cudaMemcpy(result, both + count, bytes, cudaMemcpyDeviceToHost);
    cudaFree(both);
    return cudaGetLastError();
}

void mexFunction(int, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    if (nrhs != 3 || !mxIsSingle(prhs[1]) || !mxIsSingle(prhs[2]) ||
        mxGetNumberOfElements(prhs[1]) != mxGetNumberOfElements(prhs[2]))
        mexErrMsgTxt("usage: saxpy(a, x, y), with x and y single and of one size");
    size_t count = mxGetNumberOfElements(prhs[1]);
    plhs[0] = mxCreateNumericMatrix(count, 1, mxSINGLE_CLASS, mxREAL);
    cudaError_t status = count ? compute(mxGetScalar(prhs[0]), mxGetData(prhs[1]), mxGetData(prhs[2]),
                                         mxGetData(plhs[0]), count)
                               : cudaSuccess;
    if (status != cudaSuccess)
        mexErrMsgIdAndTxt("saxpy:cuda", "CUDA: %s", cudaGetErrorString(status));
}
