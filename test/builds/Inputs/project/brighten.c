void brighten(int *pixels, int count, int channels, int amount) {
  for (int p = 0; p < count; p++)
    for (int c = 0; c < channels; c++)
      pixels[p * channels + c] += amount;
}
