#include "schedule/ShiftNeighbours.h"

#include "compat/IR.h"
#include "form/LoopMarks.h"
#include "target/Machine.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <map>

using namespace llvm;

namespace nestfold {

namespace {

/// Vector loads that keep their distances, by their offsets in bytes.
struct Row {
  const SCEVAddRecExpr *Origin;
  FixedVectorType *Ty;
  int64_t Step;
  std::map<int64_t, SmallVector<LoadInst *, 1>> Loads = {};
};

class NeighbourShifter {
public:
  NeighbourShifter(Function &F, FunctionAnalysisManager &Analyses,
                   const Machine &Target)
      : Bytes(Target.VectorBits / 8), Registers(Target.VectorRegisters),
        SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
        AA(Analyses.getResult<AAManager>(F)),
        DT(Analyses.getResult<DominatorTreeAnalysis>(F)),
        LI(Analyses.getResult<LoopAnalysis>(F)) {}

  bool run(Loop &L);

private:
  SmallVector<Row, 0> findRows(Loop &L);
  bool shiftLast(Row &Of, Loop &L);

  const int64_t Bytes;
  const unsigned Registers;
  ScalarEvolution &SE;
  AAResults &AA;
  DominatorTree &DT;
  LoopInfo &LI;
};

} // namespace

/// A version declares its scopes on entry, so they hold across iterations.
static MemoryLocation anywhereNear(const LoadInst &Load) {
  AAMDNodes Tags = Load.getAAMetadata();
  Tags.TBAA = Tags.TBAAStruct = nullptr;
  return MemoryLocation::getBeforeOrAfter(Load.getPointerOperand(), Tags);
}

/// Those that nothing in \p L writes.
SmallVector<Row, 0> NeighbourShifter::findRows(Loop &L) {
  constexpr size_t MaxInstructions = 2000, MaxRows = 64, MaxWriters = 64;
  BasicBlock &Body = *L.getHeader();
  if (L.getNumBlocks() > 1 || Body.size() > MaxInstructions ||
      !isGuaranteedToTransferExecutionToSuccessor(&Body))
    return {};
  SmallVector<Instruction *> Writers;
  for (Instruction &I : Body)
    if (I.mayWriteToMemory())
      Writers.push_back(&I);
  BatchAAResults Aliases(AA);
  Aliases.enableCrossIterationMode();
  SmallVector<Row, 0> Rows;
  for (Instruction &I : Body) {
    auto *Load = dyn_cast<LoadInst>(&I);
    auto *Ty = dyn_cast<FixedVectorType>(I.getType());
    if (!Load || !Ty || !Load->isSimple() || Writers.size() > MaxWriters ||
        Ty->getPrimitiveSizeInBits() != uint64_t(8 * Bytes) ||
        !is_contained({32U, 64U}, Ty->getScalarSizeInBits()))
      continue;
    const auto *Address =
        dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Load->getPointerOperand()));
    const auto *Step =
        Address && Address->getLoop() == &L
            ? dyn_cast<SCEVConstant>(Address->getStepRecurrence(SE))
            : nullptr;
    int64_t Stride = Step ? Step->getAPInt().getSExtValue() : 0;
    if (Stride <= 0 || Stride % Bytes ||
        any_of(Writers, [&](Instruction *Writer) {
          return isModSet(Aliases.getModRefInfo(Writer, anywhereNear(*Load)));
        }))
      continue;
    const SCEVConstant *Offset = nullptr;
    Row *Own = find_if(Rows, [&](const Row &Other) {
      return Other.Ty == Ty && (Offset = dyn_cast<SCEVConstant>(
                                    SE.getMinusSCEV(Address, Other.Origin)));
    });
    if (Own != Rows.end())
      Own->Loads[Offset->getAPInt().getSExtValue()].push_back(Load);
    else if (Rows.size() < MaxRows)
      Rows.emplace_back(Row{Address, Ty, Stride}).Loads[0].push_back(Load);
  }
  return Rows;
}

/// Takes the loads of one step, up to the last, out of \p Of. Those that lie a
/// whole number of vectors before the last stay, and serve the others.
bool NeighbourShifter::shiftLast(Row &Of, Loop &L) {
  int64_t Last = Of.Loads.rbegin()->first,
          Element = Of.Ty->getScalarSizeInBits() / 8;
  int64_t Origin = Last - Of.Step;
  SmallVector<std::pair<LoadInst *, int64_t>> Taken;
  SmallVector<LoadInst *> Staying(Of.Step / Bytes + 1);
  auto First = Of.Loads.lower_bound(Origin);
  int64_t Lowest = First->first - Origin;
  for (auto &[Offset, Loads] : make_range(First, Of.Loads.end()))
    for (LoadInst *Load : Loads) {
      Taken.push_back({Load, Offset - Origin});
      if ((Offset - Origin) % Bytes == 0)
        Staying[(Offset - Origin) / Bytes] = Load;
    }
  Of.Loads.erase(First, Of.Loads.end());
  if (Lowest >= Bytes || is_contained(drop_begin(Staying), nullptr) ||
      any_of(Taken, [&](auto &Each) { return Each.second % Element; }))
    return false;
  const SCEV *Start = SE.getAddExpr(
      Of.Origin->getStart(),
      SE.getConstant(SE.getEffectiveSCEVType(Of.Origin->getType()),
                     Origin + Lowest, true));
  SCEVExpander Expand = expanderFor(SE, "shift");
  if (!Expand.isSafeToExpand(Start) ||
      (!L.getLoopPreheader() &&
       !InsertPreheaderForLoop(&L, &DT, &LI, nullptr, false)))
    return false;

  // The first iteration reads these elements too, and no others of the old
  // vector.
  unsigned Lanes = Of.Ty->getNumElements();
  IRBuilder<> B(L.getLoopPreheader()->getTerminator());
  B.SetCurrentDebugLocation(Taken.front().first->getDebugLoc());
  Value *Ahead = B.CreateAlignedLoad(
      Of.Ty, Expand.expandCodeFor(Start, Start->getType(), B.GetInsertPoint()),
      Align(1));
  SmallVector<int> Mask(Lowest / Element, PoisonMaskElem);
  append_range(Mask, createSequentialMask(0, Lanes - Mask.size(), 0));
  PHINode *Old = PHINode::Create(Of.Ty, 2, "old", L.getHeader()->begin());
  Old->addIncoming(B.CreateShuffleVector(Ahead, Mask), L.getLoopPreheader());

  // Each vector is loaded where it is first needed.
  SmallVector<Value *> Vectors(Staying.size());
  Vectors[0] = Old;
  sort(Taken, [](auto &A, auto &B) { return A.first->comesBefore(B.first); });
  for (auto [Load, Offset] : Taken) {
    B.SetInsertPoint(Load);
    auto VectorAt = [&](int64_t Number) {
      if (!Vectors[Number]) {
        Value *Address = B.CreatePtrAdd(Load->getPointerOperand(),
                                        B.getInt64(Number * Bytes - Offset));
        Vectors[Number] = B.CreateAlignedLoad(Of.Ty, Address, Align(1));
      }
      return Vectors[Number];
    };
    Value *Low = VectorAt(Offset / Bytes);
    Load->replaceAllUsesWith(
        Offset % Bytes
            ? B.CreateShuffleVector(
                  Low, VectorAt(Offset / Bytes + 1),
                  createSequentialMask(Offset % Bytes / Element, Lanes, 0))
            : Low);
  }
  Old->addIncoming(Vectors.back(), L.getHeader());
  for (LoadInst *Load : make_first_range(Taken))
    Load->eraseFromParent();
  return true;
}

bool NeighbourShifter::run(Loop &L) {
  constexpr int64_t MaxVectorsPerStep = 32;
  // Each keeps a register through the loop.
  unsigned Shifted = 0;
  for (Row &Each : findRows(L))
    while (!Each.Loads.empty() && Each.Step <= MaxVectorsPerStep * Bytes &&
           Shifted < Registers / 2)
      Shifted += shiftLast(Each, L);
  return Shifted;
}

PreservedAnalyses ShiftNeighboursPass::run(Function &F,
                                           FunctionAnalysisManager &Analyses) {
  if (!isGenerated(F))
    return PreservedAnalyses::all();
  Machine Target = machineFor(F, Analyses.getResult<TargetIRAnalysis>(F));
  if (!Target.ShiftsAcrossRegisters ||
      Target.VectorBits != findMachine(Target.Name)->VectorBits)
    return PreservedAnalyses::all();
  NeighbourShifter Shifter(F, Analyses, Target);
  bool Changed = false;
  for (Loop *L : Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder())
    Changed |= Shifter.run(*L);
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace nestfold
