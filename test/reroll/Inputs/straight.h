// One kernel for each kind of repetition. Each has its own number of copies.

typedef unsigned Word;
typedef unsigned long long Wide;
void send(Word, Word);

#define X4(F, I) F(I) F(I + 1) F(I + 2) F(I + 3)
#define X8(F, I) X4(F, I) X4(F, I + 4)
#define X12(F) X8(F, 0) X4(F, 8)
#define X16(F) X8(F, 0) X8(F, 8)

// clang-format off
void settings(Word *Out, const Word *In) {
  send(0x21, 0x80); send(0x07, 0x01); send(0x3c, 0x44); send(0x19, 0x13);
  send(0x55, 0x61); send(0x02, 0xb6); send(0x6e, 0x02); send(0x1a, 0x7a);
  send(0x33, 0x0a); send(0x0c, 0x00); send(0x48, 0x19); send(0x70, 0x3a);
}

void checksum(Word *Out, const Word *In) {
  Word Sum = Out[0] ^ In[0];
#define BIT(I) Sum = Sum >> 1 ^ (0xedb88320 & -(Sum & 1));
  X8(BIT, 0)
  Out[0] = Sum;
}

static Word rotate(Word X, int N) { return X << N | X >> (32 - N); }

void rounds(Word *Out, const Word *In) {
  Word A = Out[0], B = Out[1], C = Out[2], D = Out[3];
#define STEP(A, B, C, D, I, N) \
  A = rotate(A + (B & C | ~B & D) + In[5 * (I) & 15], N) + B;
#define TURN(I) STEP(A, B, C, D, I, 7) STEP(D, A, B, C, I + 1, 12) \
  STEP(C, D, A, B, I + 2, 19) STEP(B, C, D, A, I + 3, 22)
  TURN(0) TURN(4) TURN(8) TURN(12) TURN(16)
  Out[0] += A, Out[1] += B, Out[2] += C, Out[3] += D;
}

void addition(Word *Out, const Word *In) {
  Wide Carry = 0;
#define LIMB(I) Carry += (Wide)Out[I] + In[I]; Out[I] = Carry; Carry >>= 32;
  X16(LIMB) LIMB(16)
  Out[17] = Carry;
}

void flags(Word *Out, const Word *In) {
  Word Status = In[0];
#define FLAG(I) if (Status & 1u << (I)) send(I, Out[I]);
  X12(FLAG) FLAG(12)
}

void limits(Word *Out, const Word *In) {
#define LIMIT(I) if (In[I] >> 3 > Out[I]) { Out[20] = I; return; }
  X12(LIMIT) LIMIT(12) LIMIT(13)
  Out[20] = 99;
}

void registers(Word *Out, const Word *In) {
  volatile Word *Port = Out;
#define SET(I) Port[3 * (I)] = In[I] | 64; Port[3 * (I) + 1] = 1;
  X16(SET) SET(16) SET(17)
}

void product(Word *Out, const Word *In) {
  Wide Sum = 0;
#define M(I, J) Sum += (Wide)In[I] * In[8 + J];
#define PUT(K) Out[K] = Sum; Sum >>= 32;
  M(0, 0) PUT(0)
  M(0, 1) M(1, 0) PUT(1)
  M(0, 2) M(1, 1) M(2, 0) PUT(2)
  M(0, 3) M(1, 2) M(2, 1) M(3, 0) PUT(3)
  M(0, 4) M(1, 3) M(2, 2) M(3, 1) M(4, 0) PUT(4)
  M(1, 4) M(2, 3) M(3, 2) M(4, 1) PUT(5)
  M(2, 4) M(3, 3) M(4, 2) PUT(6)
  M(3, 4) M(4, 3) PUT(7)
  M(4, 4) PUT(8)
}
// clang-format on
