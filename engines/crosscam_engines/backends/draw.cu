// Resizes each piece of a collage onto its place, as `images.resize` does. A row of blocks takes one piece.

struct Piece {
    int start, rows, columns;  // of its pixels in `sent`
    int slot, top, left, height, width;
};

// The value at (row, column) of a picture of `rows` and `columns` that is stretched to `height` and `width`.
template <class Picture>
__device__ float bilinear(Picture picture, int rows, int columns, int height, int width, int row, int column) {
    float y = fminf(fmaxf((row + 0.5f) * rows / height - 0.5f, 0), rows - 1);
    float x = fminf(fmaxf((column + 0.5f) * columns / width - 0.5f, 0), columns - 1);
    int top = (int)y, left = (int)x, bottom = top + (top + 1 < rows), right = left + (left + 1 < columns);
    float upper = picture(top, left) * (1 - (x - left)) + picture(top, right) * (x - left);
    float lower = picture(bottom, left) * (1 - (x - left)) + picture(bottom, right) * (x - left);
    return upper + (y - top) * (lower - upper);
}

// `sent` starts with the table of pieces.
extern "C" __global__ void draw(const unsigned char *sent, unsigned char *batch, int height, int width) {
    Piece piece = ((const Piece *)sent)[blockIdx.y];
    int block = 1;  // what the halvings before the last step shrink it by
    while (piece.rows / block >= 2 * piece.height && piece.columns / block >= 2 * piece.width) block *= 2;
    int rows = piece.rows / block, columns = piece.columns / block;

    int values = 3 * piece.height * piece.width;
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < values; at += gridDim.x * blockDim.x) {
        int channel = at % 3, x = at / 3 % piece.width, y = at / 3 / piece.width;
        auto given = [&](int row, int column) { return sent[piece.start + 3 * (row * piece.columns + column) + channel]; };
        auto halved = [&](int row, int column) {
            float sum = 0;
            for (int n = 0; n < block * block; n++)
                sum += bilinear(given, piece.rows, piece.columns, rows * block, columns * block,
                                row * block + n / block, column * block + n % block);
            return sum / (block * block);
        };
        int pixel = (piece.slot * height + piece.top + y) * width + piece.left + x;
        batch[3 * pixel + channel] = bilinear(halved, rows, columns, piece.height, piece.width, y, x) + 0.5f;
    }
}
