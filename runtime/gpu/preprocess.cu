// Resizing and APAGE, in the same whole-number arithmetic as OpenCV: APAGE would amplify any
// difference before it. Each kernel runs one thread for each of `count` items, and none needs a
// barrier, so the tests can also run them on a CPU.

typedef unsigned char Byte;

#define KERNEL extern "C" __global__ void
#define ITEM(name) const int name = blockIdx.x * blockDim.x + threadIdx.x; if (name >= count) return

const int LEVELS = 256;
const int CHANNELS = 3;
const int COLOUR_BITS = 10;

KERNEL clear(int count, int *values) {
    ITEM(index);
    values[index] = 0;
}

// Items are the half-size picture's bytes.
KERNEL halve(int count, const Byte *source, int source_width, int channels, Byte *target) {
    ITEM(index);
    const int pixel = index / channels, width = source_width / 2, row_bytes = source_width * channels;
    const Byte *at = source + pixel / width * 2 * row_bytes + pixel % width * 2 * channels + index % channels;
    target[index] = (at[0] + at[channels] + at[row_bytes] + at[row_bytes + channels] + 2) >> 2;
}

// A tap is the two source indices and the second one's weight in 256ths. Items are the target's
// pixels; a plane fills `channels` of each pixel's three bytes.
KERNEL resize(int count, const Byte *source, int source_width, int channels,
              const int *column_taps, const int *row_taps, Byte *target, int width, int first_channel) {
    ITEM(pixel);
    const int *x = column_taps + 3 * (pixel % width), *y = row_taps + 3 * (pixel / width);
    for (int channel = 0; channel < channels; ++channel) {
        int rows[2];
        for (int side = 0; side < 2; ++side) {
            const Byte *row = source + y[side] * source_width * channels + channel;
            rows[side] = row[x[0] * channels] * (256 - x[2]) + row[x[1] * channels] * x[2];
        }
        target[CHANNELS * pixel + first_channel + channel] = (rows[0] * (256 - y[2]) + rows[1] * y[2] + 32768) >> 16;
    }
}

// Turns the picture anticlockwise and maps its colours to YCrCb. Items are the upright pixels.
KERNEL turn_and_convert(int count, const Byte *stored, int turns, const int *matrix, Byte *image, int width, int height) {
    ITEM(pixel);
    const int x = pixel % width, y = pixel / width;
    const int from = turns == 0 ? pixel
                   : turns == 1 ? x * height + height - 1 - y
                   : turns == 2 ? count - 1 - pixel
                                : (width - 1 - x) * height + y;
    const Byte *colour = stored + CHANNELS * from;
    for (int channel = 0; channel < CHANNELS; ++channel) {
        const int *row = matrix + 4 * channel;
        const int level = (row[0] * colour[0] + row[1] * colour[1] + row[2] * colour[2] + row[3]
                           + (1 << (COLOUR_BITS - 1))) >> COLOUR_BITS;
        image[CHANNELS * pixel + channel] = min(max(level, 0), LEVELS - 1);
    }
}

__device__ int cell_of(int pixel, int width, int cell_width, int cell_height) {
    return pixel / width / cell_height * ((width + cell_width - 1) / cell_width) + pixel % width / cell_width;
}

// A histogram of luma for each cell of a grid: APAGE's patches, or CLAHE's tiles.
KERNEL count_levels(int count, const Byte *image, int width, int cell_width, int cell_height, int *histograms) {
    ITEM(pixel);
    atomicAdd(histograms + LEVELS * cell_of(pixel, width, cell_width, cell_height) + image[CHANNELS * pixel], 1);
}

// Items are each patch's gammas. The variances are times the squared pixel count.
KERNEL gamma_variances(int count, const int *histograms, const Byte *tables, int gammas, long long *variances) {
    ITEM(index);
    const int *histogram = histograms + LEVELS * (index / gammas);
    const Byte *table = tables + LEVELS * (index % gammas);
    long long pixels = 0, sum = 0, square_sum = 0;
    for (int level = 0; level < LEVELS; ++level) {
        pixels += histogram[level];
        sum += (long long)histogram[level] * table[level];
        square_sum += (long long)histogram[level] * table[level] * table[level];
    }
    variances[index] = pixels * square_sum - sum * sum;
}

KERNEL best_gammas(int count, const long long *variances, int gammas, int *choices) {
    ITEM(patch);
    int best = 0;
    for (int gamma = 1; gamma < gammas; ++gamma) {
        if (variances[patch * gammas + gamma] > variances[patch * gammas + best]) best = gamma;
    }
    choices[patch] = best;
}

KERNEL apply_gammas(int count, Byte *image, int width, int patch_px, const int *choices, const Byte *tables) {
    ITEM(pixel);
    Byte *luma = image + CHANNELS * pixel;
    *luma = tables[LEVELS * choices[cell_of(pixel, width, patch_px, patch_px)] + *luma];
}

// What a tile's histogram has above `limit` is spread over all levels before it is summed.
KERNEL clahe_tables(int count, const int *histograms, int tile_pixels, int limit, Byte *tables) {
    ITEM(tile);
    const int *histogram = histograms + LEVELS * tile;
    int excess = 0;
    for (int level = 0; level < LEVELS; ++level) excess += max(histogram[level] - limit, 0);
    const int remainder = excess % LEVELS, spacing = LEVELS / max(remainder, 1);
    const float scale = (float)(LEVELS - 1) / tile_pixels;
    int sum = 0;
    for (int level = 0; level < LEVELS; ++level) {
        sum += min(histogram[level], limit) + excess / LEVELS + (level % spacing == 0 && level / spacing < remainder);
        tables[LEVELS * tile + level] = (Byte)rintf(sum * scale);
    }
}

// Blends the tables of the four nearest tiles. The picture's sides are multiples of `tiles`.
KERNEL apply_clahe(int count, Byte *image, int width, int height, int tiles, const Byte *tables) {
    ITEM(pixel);
    const float x = pixel % width * (1.0f / (width / tiles)) - 0.5f, y = pixel / width * (1.0f / (height / tiles)) - 0.5f;
    const int left = (int)floorf(x), top = (int)floorf(y);
    const float across = x - left, down = y - top;
    Byte *luma = image + CHANNELS * pixel;
    float rows[2];
    for (int side = 0; side < 2; ++side) {
        const Byte *row = tables + LEVELS * tiles * min(max(top + side, 0), tiles - 1) + *luma;
        rows[side] = row[LEVELS * max(left, 0)] * (1 - across) + row[LEVELS * min(left + 1, tiles - 1)] * across;
    }
    *luma = (Byte)rintf(rows[0] * (1 - down) + rows[1] * down);
}
