#include "schedule/emit/Processor.h"

#include "form/SharedState.h"
#include "schedule/emit/CodeBuilder.h"
#include "target/Platform.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold::schedule {

// Objects of different releases are linked together, so a change to the levels
// needs a new name. It is zero until the processor has been asked.
static constexpr StringLiteral AnswerName = "__nestfold_processor_v1";

enum Register : unsigned { EAX, EBX, ECX };

static Value *assemble(CodeBuilder &B, StringRef Text, StringRef Constraints,
                       unsigned Results, ArrayRef<Value *> Operands) {
  auto Words = [&](size_t Count) {
    return SmallVector<Type *, 4>(Count, B.getInt32Ty());
  };
  auto *Ty = FunctionType::get(StructType::get(B.getContext(), Words(Results)),
                               Words(Operands.size()), false);
  return B.CreateCall(
      InlineAsm::get(Ty, Text, Constraints, /*hasSideEffects=*/true), Operands);
}

static Value *cpuid(CodeBuilder &B, unsigned Leaf, Register Which) {
  return B.CreateExtractValue(assemble(B, "cpuid",
                                       "={ax},={bx},={cx},={dx},{ax},{cx}", 4,
                                       {B.getInt32(Leaf), B.getInt32(0)}),
                              Which);
}

static Value *hasBits(CodeBuilder &B, Value *Word,
                      std::initializer_list<unsigned> Bits) {
  uint32_t Mask = 0;
  for (unsigned Bit : Bits)
    Mask |= 1U << Bit;
  return B.CreateICmpEQ(B.CreateAnd(Word, Mask), B.getInt32(Mask));
}

static Value *ask(CodeBuilder &B) {
  enum : unsigned { FMA = 12, OSXSAVE = 27, AVX = 28, F16C = 29 };
  enum : unsigned { HasAVX2 = 5, F = 16, DQ = 17, CD = 28, BW = 30, VL = 31 };
  enum : unsigned { XMM = 1, YMM = 2, Masks = 5, LowZMM = 6, HighZMM = 7 };
  constexpr unsigned ExtendedFeatures = 7;

  AllocaInst *Level = B.variable(B.getInt32(Baseline));
  Value *HasLeaf =
      B.CreateICmpUGE(cpuid(B, 0, EAX), B.getInt32(ExtendedFeatures));
  Value *HasAVX = hasBits(B, cpuid(B, 1, ECX), {FMA, OSXSAVE, AVX, F16C});
  B.when(B.CreateAnd(HasLeaf, HasAVX), [&] {
    // The operating system says which registers it saves.
    Value *Saved = B.CreateExtractValue(
        assemble(B, "xgetbv", "={ax},={dx},{cx}", 2, B.getInt32(0)), EAX);
    Value *Features = cpuid(B, ExtendedFeatures, EBX);
    auto Raise = [&](DispatchLevel To, std::initializer_list<unsigned> Has,
                     std::initializer_list<unsigned> Saves) {
      Value *IsThere = hasBits(B, Features, Has);
      Value *IsUsable = B.CreateAnd(IsThere, hasBits(B, Saved, Saves));
      B.set(Level, B.CreateSelect(IsUsable, B.getInt32(To), B.get(Level)));
    };
    Raise(AVX2, {HasAVX2}, {XMM, YMM});
    Raise(AVX512, {HasAVX2, F, DQ, CD, BW, VL},
          {XMM, YMM, Masks, LowZMM, HighZMM});
  });
  return B.get(Level);
}

Function &emitProcessorQuery(const Outliner &Out) {
  Module &Unit = *Out.caller().getParent();
  Type *Word = Type::getInt32Ty(Unit.getContext());
  GlobalVariable *Answer = Unit.getNamedGlobal(AnswerName);
  if (!Answer)
    Answer = &defineMerged(Unit, AnswerName, Constant::getNullValue(Word));

  Function &F =
      Out.create(FunctionType::get(Word, false), ".nestfold.processor");
  F.addFnAttr(RoleAttribute, "processor");
  CodeBuilder B(F);
  // Threads that ask at the same time write the same answer.
  LoadInst *Known = B.CreateAlignedLoad(Word, Answer, Align(4));
  Known->setAtomic(AtomicOrdering::Monotonic);
  AllocaInst *Level = B.variable(Known);
  B.when(B.CreateIsNull(Known), [&] {
    B.set(Level, ask(B));
    B.CreateAlignedStore(B.get(Level), Answer, Align(4))
        ->setAtomic(AtomicOrdering::Monotonic);
  });
  B.CreateRet(B.get(Level));
  return Out.finish(F, {});
}

} // namespace nestfold::schedule
