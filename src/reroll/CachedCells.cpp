#include "reroll/CachedCells.h"

#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace nestfold {

/// Whether the stores lie at constant distances, and no two overlap.
static bool areApart(ArrayRef<StoreInst *> Stores, IndexReader &Index,
                     const Facts &Known) {
  SmallVector<std::pair<int64_t, int64_t>> Ranges;
  const SCEV *Stream = nullptr;
  for (StoreInst *Store : Stores) {
    StreamPosition Where =
        splitOffset(Index.read(*Store->getPointerOperand()), Known.SE);
    if (std::exchange(Stream, Where.Stream) != Where.Stream && !Ranges.empty())
      return false;
    Ranges.emplace_back(Where.Offset,
                        Known.DL.getTypeStoreSize(getLoadStoreType(Store)));
  }
  sort(Ranges);
  return all_of(zip(Ranges, drop_begin(Ranges)), [](const auto &Neighbours) {
    auto [Low, High] = Neighbours;
    return Low.first + Low.second <= High.first;
  });
}

CachedCells::CachedCells(Loop &L, Workspace &W) : L(L), W(W) {
  BasicBlock &Block = *L.getHeader();
  SmallVector<StoreInst *> Stores;
  for (Instruction &I : Block)
    if (auto *Store = dyn_cast<StoreInst>(&I))
      Stores.push_back(Store);
  IndexReader Index(W.Known.SE, nullptr);
  if (!areApart(Stores, Index, W.Known))
    return;
  // A phi equals its cell if it starts so, and takes each value that is stored.
  SmallPtrSet<const Value *, 16> Current;
  for (Instruction &I : reverse(*L.getLoopPreheader())) {
    if (I.mayWriteToMemory())
      break;
    if (isPlainAccess(I))
      Current.insert(&I);
  }
  for (StoreInst *Store : Stores)
    for (PHINode &Phi : Block.phis()) {
      Value *First = Phi.getIncomingValueForBlock(L.getLoopPreheader());
      if (Phi.getIncomingValueForBlock(&Block) == Store->getValueOperand() &&
          Current.contains(First) &&
          Index.read(*getLoadStorePointerOperand(First)) ==
              Index.read(*Store->getPointerOperand()))
        reload(Phi, *Store);
    }
}

void CachedCells::reload(PHINode &Phi, StoreInst &Store) {
  Instruction *Before = &Store;
  for (User *U : Phi.users()) {
    auto *Reader = cast<Instruction>(U);
    if (isa<PHINode>(Reader) || !L.contains(Reader))
      return;
    if (Reader->comesBefore(Before))
      Before = Reader;
  }
  LoadInst *Reload = IRBuilder<>(Before).CreateAlignedLoad(
      Phi.getType(), Store.getPointerOperand(), Store.getAlign(), "cell");
  W.Known.SE.forgetValue(&Phi);
  Phi.replaceAllUsesWith(Reload);
  Phi.setIncomingValueForBlock(L.getHeader(), PoisonValue::get(Phi.getType()));
  Cells.push_back({&Phi, &Store, Reload});
}

void CachedCells::keep() {
  SmallVector<Value *> Phis;
  for (const Cell &C : std::exchange(Cells, {}))
    Phis.push_back(C.Phi);
  W.Form.eraseDeadCode(Phis);
}

CachedCells::~CachedCells() {
  for (auto [Phi, Store, Reload] : Cells) {
    W.Known.SE.forgetValue(Phi);
    W.Known.SE.forgetValue(Reload);
    Reload->replaceAllUsesWith(Phi);
    Reload->eraseFromParent();
    Phi->setIncomingValueForBlock(L.getHeader(), Store->getValueOperand());
  }
}

} // namespace nestfold
