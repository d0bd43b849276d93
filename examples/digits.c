// Trains a small convolutional network on 8x8 handwritten digits, and tests it on images that it has not seen.
//
//   image -> 2 x (convolution, batch norm, ReLU) -> max pooling -> linear -> softmax
//
// The data is the UCI optical digits set (E. Alpaydin and C. Kaynak, CC BY 4.0), as scikit-learn ships it:
//
//   python3 -c 'import sklearn.datasets as d; [print(y, *x) for x, y in zip(*d.load_digits(return_X_y=True))]' |
//       build/digits
//
// That is, each image is its label and then 64 numbers from 0 to 16.

#include <miopen/miopen.h>
#include <miopengemm/gemm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Success is 0 in both MIOpen and OpenCL. The library has already said on stderr what went wrong.
#define TRY(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(EXIT_FAILURE)))
// Most calls take a tensor as its descriptor and then its buffer.
#define BOTH(tensor) (tensor).descriptor, (tensor).buffer

enum { SIDE = 8, PIXELS = SIDE * SIDE, CLASSES = 10, MOST_IMAGES = 6000 };
enum { BATCH = 32, CHANNELS = 32, FEATURES = CHANNELS * PIXELS / 4, EPOCHS = 10 };

static const float one = 1, zero = 0, momentum = 0.9f;
static const double epsilon = 1e-5;

typedef struct {
    int label;
    float pixels[PIXELS];
} Image;

typedef struct {
    miopenTensorDescriptor_t descriptor;
    cl_mem buffer;
    size_t count;
} Tensor;

typedef struct {
    Tensor value, gradient, velocity;
} Parameter;

// A convolution, batch norm and ReLU. `gradient` holds that of `output`, then that of `convolved`.
typedef struct {
    Parameter filter, scale, bias;
    Tensor mean, variance, saved_mean, saved_inverse;
    Tensor convolved, output, gradient;
} Block;

static miopenHandle_t handle;
static cl_command_queue queue;
static cl_context context;
static miopenConvolutionDescriptor_t convolution;
static miopenActivationDescriptor_t relu;
static miopenPoolingDescriptor_t pooling;

static Block blocks[2];
static Parameter weights, offsets;
static Tensor input, pooled, pooled_gradient, indices, scores;

static Tensor filled(int n, int c, int side, float value) {
    Tensor tensor = {.count = (size_t)n * c * side * side};
    TRY(miopenCreateTensorDescriptor(&tensor.descriptor));
    TRY(miopenSet4dTensorDescriptor(tensor.descriptor, miopenFloat, n, c, side, side));
    cl_int status;
    tensor.buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, tensor.count * sizeof(float), NULL, &status);
    TRY(status);
    TRY(miopenSetTensor(handle, BOTH(tensor), &value));
    return tensor;
}

static void upload(Tensor tensor, const float *values) {
    TRY(clEnqueueWriteBuffer(queue, tensor.buffer, CL_TRUE, 0, tensor.count * sizeof(float), values, 0, NULL, NULL));
}

static Parameter parameter(int n, int c, int side, float value) {
    return (Parameter){filled(n, c, side, value), filled(n, c, side, 0), filled(n, c, side, 0)};
}

static Parameter random_parameter(int n, int c, int side) {
    Parameter made = parameter(n, c, side, 0);
    float *values = malloc(made.value.count * sizeof(float)), bound = 1 / sqrtf((float)(c * side * side));
    TRY(!values);
    for (size_t i = 0; i < made.value.count; i++)
        values[i] = bound * (2 * (float)rand() / (float)RAND_MAX - 1);
    upload(made.value, values);
    free(values);
    return made;
}

static void build(void) {
    TRY(miopenCreate(&handle));
    TRY(miopenGetStream(handle, &queue));
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    TRY(miopenCreateConvolutionDescriptor(&convolution));
    TRY(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 1, 1, 1, 1, 1, 1));
    TRY(miopenCreateActivationDescriptor(&relu));
    TRY(miopenSetActivationDescriptor(relu, miopenActivationRELU, 0, 0, 0));
    TRY(miopenCreatePoolingDescriptor(&pooling));
    TRY(miopenSet2dPoolingDescriptor(pooling, miopenPoolingMax, 2, 2, 0, 0, 2, 2));

    input = filled(BATCH, 1, SIDE, 0);
    for (int i = 0; i < 2; i++) {
        blocks[i] = (Block){.filter = random_parameter(CHANNELS, i == 0 ? 1 : CHANNELS, 3),
                            .scale = parameter(1, CHANNELS, 1, 1),
                            .bias = parameter(1, CHANNELS, 1, 0),
                            .mean = filled(1, CHANNELS, 1, 0),
                            .variance = filled(1, CHANNELS, 1, 1),
                            .saved_mean = filled(1, CHANNELS, 1, 0),
                            .saved_inverse = filled(1, CHANNELS, 1, 0),
                            .convolved = filled(BATCH, CHANNELS, SIDE, 0),
                            .output = filled(BATCH, CHANNELS, SIDE, 0),
                            .gradient = filled(BATCH, CHANNELS, SIDE, 0)};
    }
    pooled = filled(BATCH, CHANNELS, SIDE / 2, 0);
    pooled_gradient = filled(BATCH, CHANNELS, SIDE / 2, 0);
    // Pooling needs one byte for each output.
    indices = filled(BATCH, CHANNELS / sizeof(float), SIDE / 2, 0);
    weights = random_parameter(CLASSES, FEATURES, 1);
    offsets = parameter(1, CLASSES, 1, 0);
    scores = filled(BATCH, CLASSES, 1, 0);
}

// Row-major c = op(a) op(b), with c of m by n.
static void multiply(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, Tensor a, Tensor b, Tensor c) {
    size_t lda = transpose_a ? m : k, ldb = transpose_b ? k : n;
    TRY(!miopengemmGemm0(miopenFloat, false, transpose_a, transpose_b, m, n, k, 1, a.buffer, 0, lda, b.buffer, 0, ldb,
                         0, c.buffer, 0, n, &queue, 0, NULL, NULL)
             .success);
}

// Gives the probabilities of the classes for a batch of images.
static void forward(const Image *images, bool training, float probabilities[BATCH][CLASSES]) {
    float pixels[BATCH][PIXELS];
    for (int i = 0; i < BATCH; i++)
        memcpy(pixels[i], images[i].pixels, sizeof pixels[i]);
    upload(input, pixels[0]);

    Tensor x = input;
    for (Block *b = blocks; b < blocks + 2; x = b++->output) {
        TRY(miopenConvolutionForward(handle, &one, BOTH(x), BOTH(b->filter.value), convolution,
                                     miopenConvolutionFwdAlgoGEMM, &zero, BOTH(b->convolved), NULL, 0));
        if (training)
            TRY(miopenBatchNormalizationForwardTraining(handle, miopenBNSpatial, NULL, NULL, BOTH(b->convolved),
                                                        BOTH(b->output), BOTH(b->scale.value), b->bias.value.buffer,
                                                        0.1, b->mean.buffer, b->variance.buffer, epsilon,
                                                        b->saved_mean.buffer, b->saved_inverse.buffer));
        else
            TRY(miopenBatchNormalizationForwardInference(handle, miopenBNSpatial, NULL, NULL, BOTH(b->convolved),
                                                         BOTH(b->output), BOTH(b->scale.value), b->bias.value.buffer,
                                                         b->mean.buffer, b->variance.buffer, epsilon));
        TRY(miopenActivationForward(handle, relu, &one, BOTH(b->output), &zero, BOTH(b->output)));
    }
    TRY(miopenPoolingForward(handle, pooling, &one, BOTH(x), &zero, BOTH(pooled), true, indices.buffer, pooled.count));
    multiply(false, true, BATCH, CLASSES, FEATURES, pooled, weights.value, scores);
    TRY(miopenConvolutionForwardBias(handle, &one, BOTH(offsets.value), &zero, BOTH(scores)));
    TRY(miopenSoftmaxForward(handle, &one, BOTH(scores), &zero, BOTH(scores)));
    TRY(clEnqueueReadBuffer(queue, scores.buffer, CL_TRUE, 0, scores.count * sizeof(float), probabilities, 0, NULL,
                            NULL));
}

// Starts from the gradient of the logits, which `scores` holds.
static void backward(void) {
    TRY(miopenConvolutionBackwardBias(handle, &one, BOTH(scores), &zero, BOTH(offsets.gradient)));
    multiply(true, false, CLASSES, FEATURES, BATCH, scores, pooled, weights.gradient);
    multiply(false, false, BATCH, FEATURES, CLASSES, scores, weights.value, pooled_gradient);
    TRY(miopenPoolingBackward(handle, pooling, &one, BOTH(pooled), BOTH(pooled_gradient), BOTH(blocks[1].output), &zero,
                              BOTH(blocks[1].gradient), indices.buffer));
    for (int i = 1; i >= 0; i--) {
        Block *b = &blocks[i];
        Tensor x = i == 0 ? input : blocks[i - 1].output;
        TRY(miopenActivationBackward(handle, relu, &one, BOTH(b->output), BOTH(b->gradient), BOTH(b->output), &zero,
                                     BOTH(b->gradient)));
        TRY(miopenBatchNormalizationBackward(handle, miopenBNSpatial, &one, &zero, &one, &zero, BOTH(b->convolved),
                                             BOTH(b->gradient), BOTH(b->gradient), BOTH(b->scale.value),
                                             b->scale.gradient.buffer, b->bias.gradient.buffer, epsilon,
                                             b->saved_mean.buffer, b->saved_inverse.buffer));
        TRY(miopenConvolutionBackwardWeights(handle, &one, BOTH(b->gradient), BOTH(x), convolution,
                                             miopenConvolutionBwdWeightsAlgoGEMM, &zero, BOTH(b->filter.gradient), NULL,
                                             0));
        if (i > 0)
            TRY(miopenConvolutionBackwardData(handle, &one, BOTH(b->gradient), BOTH(b->filter.value), convolution,
                                              miopenConvolutionBwdDataAlgoGEMM, &zero, BOTH(blocks[i - 1].gradient),
                                              NULL, 0));
    }
}

// Gradient descent with momentum.
static void descend(Parameter p, float rate) {
    float step = -rate;
    TRY(miopenTransformTensor(handle, &one, BOTH(p.gradient), &momentum, BOTH(p.velocity)));
    TRY(miopenTransformTensor(handle, &step, BOTH(p.velocity), &one, BOTH(p.value)));
}

// Returns the batch's cross-entropy.
static float learn(const Image *images, float rate) {
    float gradient[BATCH][CLASSES], loss = 0;
    forward(images, true, gradient);
    for (int i = 0; i < BATCH; i++) {
        loss -= logf(gradient[i][images[i].label]) / BATCH;
        for (int label = 0; label < CLASSES; label++)
            gradient[i][label] = (gradient[i][label] - (float)(label == images[i].label)) / BATCH;
    }
    upload(scores, gradient[0]);
    backward();
    descend(weights, rate);
    descend(offsets, rate);
    for (int i = 0; i < 2; i++) {
        descend(blocks[i].filter, rate);
        descend(blocks[i].scale, rate);
        descend(blocks[i].bias, rate);
    }
    return loss;
}

static int count_right(const Image *images) {
    float probabilities[BATCH][CLASSES];
    forward(images, false, probabilities);
    int right = 0;
    for (int i = 0; i < BATCH; i++) {
        int best = 0;
        for (int label = 1; label < CLASSES; label++)
            best = probabilities[i][label] > probabilities[i][best] ? label : best;
        right += best == images[i].label;
    }
    return right;
}

static void shuffle(Image *images, int count) {
    for (int i = count - 1; i > 0; i--) {
        Image moved = images[i];
        int other = rand() % (i + 1);
        images[i] = images[other];
        images[other] = moved;
    }
}

static bool read_image(Image *image) {
    bool is_valid = scanf("%d", &image->label) == 1 && image->label >= 0 && image->label < CLASSES;
    for (int i = 0; is_valid && i < PIXELS; i++) {
        is_valid = scanf("%f", &image->pixels[i]) == 1;
        image->pixels[i] /= 16;
    }
    return is_valid;
}

int main(void) {
    static Image images[MOST_IMAGES];
    int count = 0;
    while (count < MOST_IMAGES && read_image(&images[count]))
        count++;
    int held_out = count / 5 / BATCH * BATCH, trained = count - held_out, batches = trained / BATCH;
    if (held_out == 0) {
        fprintf(stderr, "read %d images from standard input, but at least %d are needed\n", count, 5 * BATCH);
        return EXIT_FAILURE;
    }
    shuffle(images, count);
    build();

    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        shuffle(images, trained);
        float loss = 0, rate = 0.03f * (float)(EPOCHS - epoch) / EPOCHS;
        for (int batch = 0; batch < batches; batch++)
            loss += learn(images + batch * BATCH, rate) / (float)batches;
        printf("epoch %2d: loss %.4f\n", epoch + 1, loss);
    }
    int right = 0;
    for (int first = trained; first < count; first += BATCH)
        right += count_right(images + first);
    printf("%d of %d held-out images are right: %.1f%%\n", right, held_out, 100.0 * right / held_out);
    TRY(miopenDestroy(handle));
    return 100 * right > 97 * held_out ? EXIT_SUCCESS : EXIT_FAILURE;
}
