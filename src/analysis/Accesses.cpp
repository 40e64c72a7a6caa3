#include "analysis/Accesses.h"

#include "analysis/AliasTags.h"
#include "analysis/Bounds.h"
#include "analysis/Effects.h"
#include "compat/IR.h"
#include "report/Describe.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

SmallVector<const Access *, PointerCycle::MaxPhases> Access::phases() const {
  SmallVector<const Access *, PointerCycle::MaxPhases> All;
  for (const Access *Phase = this; Phase; Phase = Phase->NextPhase)
    All.push_back(Phase);
  return All;
}

bool isHint(const Instruction &I) {
  return isa<AssumeInst, NoAliasScopeDeclInst, PseudoProbeInst>(I);
}

bool isComplexArithmetic(const Value &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Callee->isDeclaration() && !Call->isStrictFP() &&
         is_contained<StringRef>(
             {"__mulsc3", "__muldc3", "__divsc3", "__divdc3"},
             Callee->getName()) &&
         all_of(Call->args(),
                [](Value *V) { return V->getType()->isFloatingPointTy(); });
}

template <typename CallOrFunction>
static bool promisesToCompute(const CallOrFunction &Promiser) {
  return Promiser.doesNotThrow() && !Promiser.isConvergent() &&
         effectsBesidesErrno(Promiser).onlyReadsMemory();
}

bool onlyComputes(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->getCalledFunction() && !isa<IntrinsicInst>(I) &&
         !Call->isStrictFP() && Call->willReturn() && promisesToCompute(*Call);
}

SmallVector<Function *, 2> likelyCallees(const Instruction &I) {
  constexpr size_t MaxCallees = 8, MaxFunctions = 20000;
  const auto *Call = dyn_cast<CallInst>(&I);
  SmallVector<Function *, 2> Found;
  if (!Call || !Call->isIndirectCall() || Call->isStrictFP() ||
      Call->isConvergent() || Call->getType()->isVoidTy())
    return Found;
  size_t Seen = 0;
  for (Function &F : const_cast<Module &>(*I.getModule())) {
    if (++Seen > MaxFunctions || Found.size() == MaxCallees)
      break;
    if (F.getFunctionType() == Call->getFunctionType() && !F.isIntrinsic() &&
        F.willReturn() && promisesToCompute(F) &&
        !F.hasAvailableExternallyLinkage() &&
        !(F.hasLocalLinkage() && F.hasComdat()) && F.hasAddressTaken())
      Found.push_back(&F);
  }
  return Found;
}

Refusal refuseEffect(const Instruction &Effect) {
  bool Ordered = Effect.isAtomic() || Effect.isVolatile();
  return refuse(Ordered ? Reason::OrderedAccess : Reason::SideEffect,
                describe(Effect));
}

Accesses::Accesses(Counters &Values) : Values(Values) {
  for (BasicBlock *Block : Values.scope().blocks())
    for (Instruction &I : *Block)
      visit(I);
  if (Values.checksPass())
    joinFixedRows();
}

/// Whether the scope goes through a table that has \p Entry a fixed number of
/// entries from either end.
bool Accesses::isAmongRows(const Polynomial &Entry) const {
  return any_of(All, [&](const Access &A) {
    const Symbol *Row = A.base();
    if (!Row || Row->Kind != Symbol::Row || A.Cycle ||
        baseOf(Row->Operands[0]) != baseOf(Entry) ||
        Row->Operands[0].isInvariant())
      return false;
    int64_t Step = commonStepOf(Row->Operands[0]);
    Assumptions Ignored;
    Bounds Range(Values, A.I->getParent());
    return any_of(ArrayRef<int64_t>{1, -1}, [&](int64_t Sign) {
      auto End = Range.lowest(Row->Operands[0] * Sign, Ignored);
      int64_t Gap = End ? (Entry * Sign - *End).asConstant().value_or(-1) : -1;
      return Gap >= 0 && Gap % Step == 0;
    });
  });
}

/// A row such as a[0] is loaded once, and so looks like an array of its own. It
/// would never pass a check for overlap with the other rows.
void Accesses::joinFixedRows() {
  constexpr size_t MaxPointers = 32;
  SmallDenseMap<const Symbol *, bool, 8> AreRows;
  for (Access &A : All) {
    const Symbol *Base = A.Cycle ? nullptr : A.base();
    auto *Load = Base && !Base->Depth ? dyn_cast<LoadInst>(Base->V) : nullptr;
    if (!Load || !Load->isSimple() ||
        (AreRows.size() == MaxPointers && !AreRows.contains(Base)))
      continue;
    Assumptions Needs;
    std::optional<Polynomial> Entry =
        Base->isLoaded()
            ? Base->Operands[0]
            : Values.valueOf(*Load->getPointerOperand(),
                             Values.scope().before(), Reading::Bits, Needs);
    auto [IsRow, IsNew] = AreRows.try_emplace(Base);
    if (IsNew)
      IsRow->second = Entry && baseOf(*Entry) &&
                      Needs.onMemory().Unchanged.empty() && isAmongRows(*Entry);
    if (!IsRow->second)
      continue;
    Polynomial Row(Values.symbols().loadedAgain(*Base, Symbol::Row, *Entry));
    // The table may have changed since a load before the scope.
    if (!Base->isLoaded())
      Needs.equal(Polynomial(*Base), Row, Purpose::Stride, A.I->getParent());
    A.Needs.add(Needs);
    A.Address = *A.Address - Polynomial(*Base) + Row;
  }
}

void Accesses::record(Instruction &I, Value &Pointer, Value &Size,
                      bool Writes) {
  Access &A = All.emplace_back(Access{&I, &Pointer, Writes});
  Index[&I] = &A;
  Assumptions Needs;
  const BasicBlock &Block = *I.getParent();
  auto Address = Values.valueOf(Pointer, Block, Reading::Bits, Needs);
  auto Bytes = Values.valueOf(Size, Block, Reading::Unsigned, Needs);
  if (Bytes)
    A.Size = *Bytes;
  if (Address && Bytes && baseOf(*Address)) {
    A.Address = Address;
    A.Needs = std::move(Needs);
    // The array may trade places, or its table of rows.
    const Symbol *Base = A.base();
    if (Base->Kind == Symbol::Row && !isa<PHINode>(Base->V))
      Base = baseOf(Base->Operands[0]);
    if (Base && Base->Kind == Symbol::Row && isa<PHINode>(Base->V))
      splitPhases(A, *Base);
  }
}

/// \p Turns takes the values of other phis of its header in turn, or else one
/// value from its second iteration on.
void Accesses::splitPhases(Access &A, const Symbol &Turns) {
  auto &Base = cast<PHINode>(*Turns.V);
  const Loop &L = *Values.facts().LI.getLoopFor(Base.getParent());
  BasicBlock &Preheader = *L.getLoopPreheader();
  const Polynomial Address = *A.Address;
  SmallVector<Polynomial, 0> Starts;
  Value *Next = &Base;
  bool Repeats = false;
  while (Next && !Repeats && Starts.size() < PointerCycle::MaxPhases) {
    auto *Phi = L.isLoopInvariant(Next) ? nullptr : dyn_cast<PHINode>(Next);
    if (!L.isLoopInvariant(Next) && (!Phi || Phi->getParent() != L.getHeader()))
      break;
    std::optional<Polynomial> Start =
        Values.valueOf(Phi ? *Phi->getIncomingValueForBlock(&Preheader) : *Next,
                       Preheader, Reading::Bits, A.Needs);
    if (!Start || !baseOf(*Start) || baseOf(*Start)->Kind == Symbol::Row)
      break;
    Starts.push_back(*Start);
    Next = Phi ? Phi->getIncomingValueForBlock(L.getLoopLatch()) : nullptr;
    Repeats = Next == &Base;
  }
  A.Address.reset();
  if (!L.contains(A.I) || !(Repeats || (!Next && Starts.size() == 2)))
    return;
  A.Cycle = {&L, unsigned(Starts.size()), Repeats};
  A.Address = Values.symbols().substitute(Address, Turns, Starts.front());
  Access *Last = &A;
  for (const Polynomial &Start : drop_begin(Starts)) {
    Access &Phase = All.emplace_back(*Last);
    Phase.Address = Values.symbols().substitute(Address, Turns, Start);
    Last->NextPhase = &Phase;
    Last = &Phase;
  }
}

void Accesses::visit(Instruction &I) {
  DeclaresAliasScopes |= isa<NoAliasScopeDeclInst>(I);
  if (isHint(I) || isComplexArithmetic(I))
    return;
  bool Ordered = I.isVolatile() || I.isAtomic();
  if (isa<LoadInst, StoreInst>(I) && !Ordered) {
    TypeSize Size = Values.facts().DL.getTypeStoreSize(getLoadStoreType(&I));
    if (!Size.isScalable())
      return record(I, *getLoadStorePointerOperand(&I),
                    *ConstantInt::get(Type::getInt64Ty(I.getContext()), Size),
                    isa<StoreInst>(I));
  }
  if (isa<MemSetInst, MemTransferInst>(I) && !Ordered) {
    auto &Block = cast<MemIntrinsic>(I);
    if (auto *Copy = dyn_cast<MemTransferInst>(&I))
      record(I, *Copy->getRawSource(), *Block.getLength(), false);
    return record(I, *Block.getRawDest(), *Block.getLength(), true);
  }
  auto *Call = dyn_cast<CallBase>(&I);
  if (I.mayReadOrWriteMemory() || I.mayHaveSideEffects() ||
      (Call && Call->isConvergent()) || isa<AllocaInst>(I))
    Effects.push_back(&I);
  if (auto Likely =
          Values.checksPass() ? likelyCallees(I) : SmallVector<Function *, 2>();
      !Likely.empty())
    Callees[&I] = std::move(Likely);
}

MemoryLocation Accesses::locationOf(const Access &A) const {
  AAMDNodes Tags = lastingAliasTags(*A.I);
  // A scope that is declared inside holds for one iteration only.
  if (DeclaresAliasScopes)
    Tags.Scope = Tags.NoAlias = nullptr;
  // The base is the same in every iteration, which the pointer is not.
  const Symbol *Base = A.base();
  const Value *Pointer =
      Base && Base->Kind == Symbol::Parameter ? Base->V : A.Pointer;
  return MemoryLocation::getBeforeOrAfter(Pointer, Tags);
}

bool Accesses::mayAlias(const Access &A, const Access &B) const {
  BatchAAResults AA(Values.facts().AA);
  AA.enableCrossIterationMode();
  return AA.alias(locationOf(A), locationOf(B)) != AliasResult::NoAlias;
}

/// Whether no other thread can get at what \p Pointer points to.
static bool isPrivate(const Value &Pointer) {
  const Value *Object = getUnderlyingObject(&Pointer);
  return isIdentifiedFunctionLocal(Object) && !mayEscape(*Object);
}

/// Whether \p Tag is that of a member of a struct. It then names two types.
static bool isOfField(const MDNode *Tag) {
  return Tag && Tag->getOperand(0) != Tag->getOperand(1);
}

bool Accesses::mayWrite(const Instruction &Effect, const Access &A) const {
  const Facts &Known = Values.facts();
  MemoryLocation Place = locationOf(A);
  BatchAAResults AA(Known.AA);
  AA.enableCrossIterationMode();
  // errno is an int for good, and on Linux no program sees it as a member. So
  // here a size or a type does tell.
  auto MayBeErrno = [&] {
    Place.AATags.TBAA = A.I->getMetadata(LLVMContext::MD_tbaa);
    bool IsOnItsOwn = tripleOf(*Known.F.getParent()).isOSLinux();
    return !(IsOnItsOwn && isOfField(Place.AATags.TBAA)) &&
           rangeOf(A.Size).Low * 8 <= Known.TLI.getIntSize() &&
           mayBeErrno(Known.AA, Place, *Known.F.getParent());
  };
  if (ArrayRef<Function *> Likely = calleesOf(Effect); !Likely.empty())
    return any_of(Likely, [](Function *F) { return !F->onlyReadsMemory(); }) &&
           MayBeErrno();
  if (isBarrier(Effect, Known.TLI) && !isPrivate(*Place.Ptr))
    return isModSet(AA.getModRefInfoMask(Place));
  if (!Effect.mayWriteToMemory())
    return false;
  const auto *Call = dyn_cast<CallBase>(&Effect);
  if (Call && effectsBesidesErrno(*Call).onlyReadsMemory())
    return MayBeErrno();
  return isModSet(AA.getModRefInfo(&Effect, Place));
}

std::optional<Footprint> Accesses::footprintOf(const Access &A,
                                               Assumptions &Into) const {
  const Symbol *Base = A.base();
  if (!Base || Base->Kind == Symbol::Row || Base->isOpaque())
    return std::nullopt;
  Assumptions Needs = A.Needs;
  Bounds Range(Values, A.I->getParent());
  Polynomial Offset = *A.Address - Polynomial(*Base);
  std::optional<Polynomial> Begin = Range.lowest(Offset, Needs);
  std::optional<Polynomial> End = Range.highest(Offset + A.Size, Needs);
  if (!Begin || !End)
    return std::nullopt;
  Into.add(Needs);
  return Footprint{Polynomial(*Base) + *Begin, Polynomial(*Base) + *End};
}

} // namespace nestfold
