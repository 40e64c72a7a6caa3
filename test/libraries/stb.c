// The stb image libraries print the same with every rewrite forced.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force | FileCheck %s
// CHECK: stb_{{.*}} [-Rpass=nestfold
// CHECK: same output

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_DXT_IMPLEMENTATION
#define STB_PERLIN_IMPLEMENTATION
#include <stdio.h>
#include <string.h>

#include <stb/stb_dxt.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>
#include <stb/stb_perlin.h>

enum { WIDTH = 203, HEIGHT = 131, OUT_WIDTH = 97, OUT_HEIGHT = 310 };
static unsigned char image[WIDTH * HEIGHT * 4], resized[OUT_WIDTH * OUT_HEIGHT * 4], file[1 << 20];
static int file_size;

static void show(const char *tag, const unsigned char *bytes, size_t count) {
  unsigned hash = 2166136261u;
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ bytes[i]) * 16777619u;
  printf("%s %08x\n", tag, hash);
}

static void append(void *context, void *bytes, int count) {
  (void)context;
  memcpy(file + file_size, bytes, count);
  file_size += count;
}

static void decode(const char *tag) {
  show(tag, file, file_size);
  for (int wanted = 1; wanted <= 4; wanted++) {
    int width, height, channels;
    unsigned char *pixels =
        stbi_load_from_memory(file, file_size, &width, &height, &channels, wanted);
    if (!pixels)
      abort();
    show(tag, pixels, (size_t)width * height * wanted);
    stbi_image_free(pixels);
  }
  file_size = 0;
}

int main(void) {
  for (int channels = 1; channels <= 4; channels++) {
    for (int i = 0; i < WIDTH * HEIGHT * channels; i++) {
      int pixel = i / channels;
      float noise = stb_perlin_noise3(pixel % WIDTH / 17.0f, pixel / WIDTH / 11.0f,
                                      i % channels + 0.5f, 0, 0, 0);
      image[i] = (unsigned char)(128 + 100 * noise);
    }
    stbi_write_png_to_func(append, 0, WIDTH, HEIGHT, channels, image, 0);
    decode("png");
    stbi_write_jpg_to_func(append, 0, WIDTH, HEIGHT, channels, image, 80);
    decode("jpg");
    stbi_write_tga_to_func(append, 0, WIDTH, HEIGHT, channels, image);
    decode("tga");
    stbir_resize_uint8(image, WIDTH, HEIGHT, 0, resized, OUT_WIDTH, OUT_HEIGHT, 0, channels);
    show("resize", resized, (size_t)OUT_WIDTH * OUT_HEIGHT * channels);
  }
  for (int block = 0; block < 256; block++)
    stb_compress_dxt_block(file + 16 * block, image + 64 * block, 1, STB_DXT_HIGHQUAL);
  show("dxt", file, 16 * 256);
  return 0;
}
