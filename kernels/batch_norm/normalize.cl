// Every pass normalises by this one formula, so that a backward pass can repeat the forward one bit for bit.
// Subtracting the mean first keeps the digits of data that lies far from zero.
#define NORMALIZE(x, mean, gain, bias) fma((x) - (mean), gain, bias)
