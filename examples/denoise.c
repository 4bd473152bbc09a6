/* CLEAN = denoise(IMAGE, RADIUS, SIGMA): a bilateral filter, which smooths noise and keeps edges.
 *
 * It is written the way a first version usually is. mextop shows which of its three stages is slow, and
 * which line in it. */
#include "mex.h"

#include <math.h>
#include <stdlib.h>

struct image {
    const double *pixels;
    long rows, columns;
};

static long clamp(long index, long size)
{
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

static double pixel_at(const struct image *image, long row, long column)
{
    return image->pixels[clamp(column, image->columns) * image->rows + clamp(row, image->rows)];
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Replaces each pixel by the median of its neighbourhood, which removes single hot pixels. */
static void remove_spikes(const struct image *image, double *result)
{
    for (long column = 0; column < image->columns; column++) {
        for (long row = 0; row < image->rows; row++) {
            double window[9];
            for (int i = 0; i < 9; i++)
                window[i] = pixel_at(image, row + i % 3 - 1, column + i / 3 - 1);
            qsort(window, 9, sizeof *window, compare_doubles);
            result[column * image->rows + row] = window[4];
        }
    }
}

static double smooth_pixel(const struct image *image, long row, long column, long radius, double sigma)
{
    double centre = pixel_at(image, row, column), sum = 0, weights = 0;
    for (long dx = -radius; dx <= radius; dx++) {
        for (long dy = -radius; dy <= radius; dy++) {
            double value = pixel_at(image, row + dy, column + dx);
            double nearness = pow(0.5, hypot((double)dx, (double)dy)); /* the same for every pixel */
            double likeness = exp(-(value - centre) * (value - centre) / (2 * sigma * sigma));
            sum += nearness * likeness * value;
            weights += nearness * likeness;
        }
    }
    return sum / weights;
}

static void stretch_contrast(double *pixels, size_t count)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        lowest = fmin(lowest, pixels[i]);
        highest = fmax(highest, pixels[i]);
    }
    for (size_t i = 0; i < count && highest > lowest; i++)
        pixels[i] = (pixels[i] - lowest) / (highest - lowest);
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    (void)nlhs;
    if (nrhs != 3 || !mxIsDouble(prhs[0]) || mxIsSparse(prhs[0]) || mxIsComplex(prhs[0]))
        mexErrMsgIdAndTxt("denoise:usage", "use denoise(IMAGE, RADIUS, SIGMA), with a real double image");
    struct image noisy = {mxGetPr(prhs[0]), (long)mxGetM(prhs[0]), (long)mxGetN(prhs[0])};
    long radius = (long)mxGetScalar(prhs[1]);
    double sigma = mxGetScalar(prhs[2]);
    size_t count = mxGetNumberOfElements(prhs[0]);

    double *despiked = mxMalloc(count * sizeof *despiked);
    remove_spikes(&noisy, despiked);
    struct image image = {despiked, noisy.rows, noisy.columns};

    plhs[0] = mxCreateDoubleMatrix(image.rows, image.columns, mxREAL);
    double *clean = mxGetPr(plhs[0]);
    for (long column = 0; column < image.columns; column++)
        for (long row = 0; row < image.rows; row++)
            clean[column * image.rows + row] = smooth_pixel(&image, row, column, radius, sigma);
    stretch_contrast(clean, count);
    mxFree(despiked);
}
