#include "schedule/extract/Locals.h"

#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::extract {

using Points = SmallPtrSet<const Instruction *, 8>;

static bool isStart(const Value *V) {
  const auto *Marker = dyn_cast<LifetimeIntrinsic>(V);
  return Marker && Marker->getIntrinsicID() == Intrinsic::lifetime_start;
}

/// The markers and terminators at which \p Local may be alive. Missing if it
/// lives in too much code to tell.
static std::optional<Points> whereAlive(const AllocaInst &Local) {
  constexpr unsigned MaxInstructions = 16 * Draft::MaxInstructions;
  SmallVector<const Instruction *> Waiting;
  for (const User *U : Local.users())
    if (isStart(U))
      Waiting.push_back(cast<Instruction>(U));
  // Without a start, it is alive from the first.
  if (Waiting.empty())
    Waiting.push_back(&Local);
  Points Alive;
  unsigned Seen = 0;
  while (!Waiting.empty())
    for (const Instruction *I = Waiting.pop_back_val(); I;
         I = I->getNextNode()) {
      if (++Seen > MaxInstructions)
        return std::nullopt;
      bool IsMarker = isa<LifetimeIntrinsic>(I);
      if (!IsMarker && !I->isTerminator())
        continue;
      if ((IsMarker && !isStart(I) && objectOfMarker(*I) == &Local) ||
          !Alive.insert(I).second)
        break;
      if (I->isTerminator())
        for (const BasicBlock *Next : successors(I))
          Waiting.push_back(&Next->front());
    }
  return Alive;
}

bool marksStack(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && (Call->getIntrinsicID() == Intrinsic::stacksave ||
                  Call->getIntrinsicID() == Intrinsic::stackrestore);
}

bool isIdleStackMark(const Instruction &I, const Scope &Here) {
  auto IsOwn = [&](const Value *V) {
    return Here.defines(V) && marksStack(*cast<Instruction>(V));
  };
  return marksStack(I) && (I.getType()->isVoidTy() ? IsOwn(I.getOperand(0))
                                                   : all_of(I.users(), IsOwn));
}

std::optional<Refusal> findLifetimes(Draft &M, const Accesses &Memory) {
  constexpr int64_t MaxGrowth = 1024;
  const Facts &Known = M.Values.facts();
  const Scope &Here = M.Values.scope();
  MapVector<AllocaInst *, Instruction *> Starts;
  for (Instruction *Effect : Memory.effects()) {
    if (!isa<LifetimeIntrinsic>(Effect))
      continue;
    auto *Local = dyn_cast<AllocaInst>(objectOfMarker(*Effect));
    if (!Local)
      return refuseEffect(*Effect);
    if (!Starts[Local] && isStart(Effect))
      Starts[Local] = Effect;
  }
  if (Starts.empty())
    return std::nullopt;

  const Instruction *Entry = Here.before().getTerminator();
  const Instruction *Exit = endOf(lastNestOf(Here, Known.LI)).getTerminator();

  DenseMap<const Instruction *, int64_t> BytesAlive;
  int64_t Total = 0, Peak = 0;
  for (auto [Local, Start] : Starts) {
    std::optional<Points> Alive = whereAlive(*Local);
    std::optional<TypeSize> Size = Local->getAllocationSize(Known.DL);
    // On entry it might be dead, or hold values that a start would discard.
    if (!Alive || !Size || (Start && Alive->contains(Entry)))
      return refuseEffect(Start ? *Start : *Local);
    if (Start)
      M.Born.push_back(Local);
    if (!Alive->contains(Exit))
      M.Dying.push_back(Local);
    auto Bytes = int64_t(Size->getKnownMinValue());
    Total += Bytes;
    for (const Instruction *Point : *Alive)
      Peak = std::max(Peak, BytesAlive[Point] += Bytes);
  }
  if (Total - Peak > MaxGrowth)
    return overBudget("the growth of the stack frame", MaxGrowth);
  return std::nullopt;
}

} // namespace nestfold::extract
