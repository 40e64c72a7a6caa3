struct Image {
  int *Pixels;
  int Count, Channels;
  int &at(int P, int C) const { return Pixels[P * Channels + C]; }
};

extern "C" int total(int *Pixels, int Count, int Channels) {
  Image In{Pixels, Count, Channels};
  int Sum = 0;
  for (int P = 0; P < In.Count; P++)
    for (int C = 0; C < In.Channels; C++)
      Sum += In.at(P, C);
  return Sum;
}
