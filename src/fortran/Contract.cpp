#include "fortran/Contract.h"

#include "compat/IR.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"
#include "fortran/Assign.h"
#include "fortran/Descriptor.h"
#include "fortran/Runtime.h"
#include "fortran/StatementGuard.h"

using namespace llvm;

namespace nestfold::fortran {

/// Each costs the guard a comparison.
constexpr unsigned OperandBudget = 32;

namespace {
struct ContractPlan {
  Statement S;
  LocalDescriptor From;
  unsigned Rank;
  CallInst *Free = nullptr;
  /// The accesses of the temporary, and the reads of other arrays.
  SmallVector<Instruction *> OfTemporary = {}, OfOperands = {};
  /// Pointers into the arrays that are read and could be the target.
  SmallSetVector<Value *, 8> Roots = {};
  /// The statement's one read of its target, if it has any.
  LoadInst *OfTarget = nullptr;
};
} // namespace

/// Adds the pointers that \p Address may be computed from.
static bool addRoots(Value &Address, ContractPlan &Plan, unsigned Depth = 0) {
  constexpr unsigned Deepest = 8;
  Value &Root = rootOf(Address);
  // An allocatable array is on the heap.
  if (isa<AllocaInst, GlobalVariable>(Root) || Plan.S.isPrivate(Root))
    return true;
  if (Plan.S.isInvariant(Root)) {
    Plan.Roots.insert(&Root);
    return true;
  }
  auto *Choice = dyn_cast<SelectInst>(&Root);
  return Choice && Depth < Deepest &&
         addRoots(*Choice->getTrueValue(), Plan, Depth + 1) &&
         addRoots(*Choice->getFalseValue(), Plan, Depth + 1);
}

static std::optional<Refusal> sortAccesses(ContractPlan &Plan, Value &To) {
  Statement &S = Plan.S;
  for (Instruction *I : S.accesses()) {
    Value *Written = addressWrittenBy(*I), *Read = addressReadBy(*I);
    if (Written && !S.isPrivate(*Written))
      return refuse(Reason::SideEffect, "a store in the statement");
    if ((Written && &rootOf(*Written) == &S.temporary()) ||
        (Read && &rootOf(*Read) == &S.temporary()))
      Plan.OfTemporary.push_back(I);
    if (!Read || &rootOf(*Read) == &S.temporary())
      continue;
    auto *Base = dyn_cast<LoadInst>(&rootOf(*Read));
    if (Base && Base->getPointerOperand() == &To) {
      if (Plan.OfTarget || !isa<LoadInst>(I))
        return refuse(Reason::ReadsNeighbors);
      Plan.OfTarget = cast<LoadInst>(I);
    } else if (addRoots(*Read, Plan)) {
      Plan.OfOperands.push_back(I);
    } else {
      return refuse(Reason::Uncheckable, "the place of an operand");
    }
  }
  if (Plan.Roots.size() > OperandBudget)
    return overBudget("the number of operands", OperandBudget);
  return std::nullopt;
}

/// Whether each iteration reads one element of the target, and then stores one
/// result. The guard checks that they are the same.
static bool isElementwise(ContractPlan &Plan, const DominatorTree &DT) {
  if (Plan.OfTemporary.size() != 1)
    return false;
  Statement &S = Plan.S;
  auto *Store = dyn_cast<StoreInst>(Plan.OfTemporary.front());
  LoadInst *Load = Plan.OfTarget;
  if (!Store || !S.isCertain(*Store) || !S.isCertain(*Load) ||
      !S.isAffine(*Store->getPointerOperand()) ||
      !S.isAffine(*Load->getPointerOperand()))
    return false;
  auto Loops = S.loopsAround(*Store), LoopsOfLoad = S.loopsAround(*Load);
  return !Loops.empty() && !LoopsOfLoad.empty() &&
         Loops.front().L == LoopsOfLoad.front().L &&
         Load->getType() == Store->getValueOperand()->getType() &&
         DT.dominates(Load, Store) && !Loops.back().hasResults();
}

/// The fields that the guard compares with the target's.
static SmallVector<unsigned> comparedFields(unsigned Rank) {
  SmallVector<unsigned> Fields{field::Rank, field::Type, field::Bytes};
  for (unsigned K = 0; K < Rank; ++K)
    Fields.append({field::extent(K), field::stride(K)});
  return Fields;
}

/// The temporary may only be accessed by the statement, described to
/// \p Assign, and freed after it.
static bool findFree(ContractPlan &Plan, CallInst &Assign,
                     const DominatorTree &DT) {
  SmallVector<Use *> Uses = finalUsesOf(Plan.S.temporary());
  for (auto [Read, Offset] : Plan.From.Reads) {
    if (Offset != field::Base || !DT.dominates(&Assign, Read) ||
        !Read->hasOneUse() || !isFree(*Read->user_back()))
      return false;
    Uses.push_back(&*Read->use_begin());
  }
  for (Use *U : Uses) {
    auto *By = cast<Instruction>(U->getUser());
    if (isFree(*By) && !Plan.Free && DT.dominates(&Assign, By)) {
      Plan.Free = cast<CallInst>(By);
      continue;
    }
    bool IsAddress = isa<StoreInst>(By) ? U->getOperandNo() == 1
                                        : isa<LoadInst, MemIntrinsic>(By);
    if (By != Plan.From.Stores[field::Base] &&
        !(IsAddress && Plan.S.contains(*By)))
      return false;
  }
  return Plan.Free && Plan.Free->getParent() == Assign.getParent();
}

static Result<ContractPlan> planContraction(CallInst &Assign,
                                            const LocalDescriptor &From,
                                            unsigned Rank, const Facts &Known) {
  auto &Temporary = *cast<CallInst>(From[field::Base]);
  Result<Statement> S = Statement::between(Temporary, Assign, Temporary, Known);
  if (!S)
    return S.refusal();
  ContractPlan Plan{std::move(*S), From, Rank};
  Value &To = *Assign.getArgOperand(0);
  auto IsKnown = [&](unsigned Field) {
    return From[Field] && Plan.S.isInvariant(*From[Field]);
  };
  if (!Plan.S.isInvariant(To) || !all_of(comparedFields(Rank), IsKnown))
    return refuse(Reason::Uncheckable, "the shape of the target");
  if (!findFree(Plan, Assign, Known.DT) ||
      !all_of(make_second_range(From.Stores), [&](const StoreInst *Store) {
        return Known.DT.dominates(Store, &Assign);
      }))
    return refuse(Reason::IrregularTemporary);
  if (std::optional<Refusal> Why = sortAccesses(Plan, To))
    return *Why;
  if (Plan.OfTarget && !isElementwise(Plan, Known.DT))
    return refuse(Reason::ReadsNeighbors);
  return Plan;
}

/// Returns the target's memory.
static Value *emitTests(StatementGuard &Guard, const ContractPlan &Plan,
                        CallInst &Assign) {
  IRBuilderBase &B = Guard.builder();
  Value *To = Guard.valueOf(*Assign.getArgOperand(0));
  auto RequireField = [&](unsigned Field, Value *Expected) {
    Guard.require(B.CreateICmpEQ(loadField(B, To, Field), Expected));
  };
  Guard.require(B.CreateIsNotNull(loadField(B, To, field::Base)));
  RequireField(field::Attribute, B.getInt8(Allocatable));
  RequireField(field::Extra, B.getInt8(0));
  for (unsigned Field : comparedFields(Plan.Rank))
    RequireField(Field, Guard.valueOf(*Plan.From[Field]));
  Section Target = loadSection(B, To, Plan.Rank);
  Value *Size = sizeOf(B, Target);
  Guard.require(B.CreateICmpEQ(Size, Plan.S.temporary().getOperand(0)));

  // The target is a whole block, so a pointer outside it leads to another.
  Value *Start = B.CreatePtrToInt(Target.Base, B.getInt64Ty());
  for (Value *Root : Plan.Roots) {
    Value *Place = B.CreatePtrToInt(Guard.valueOf(*Root), B.getInt64Ty());
    Guard.require(
        B.CreateFreeze(B.CreateICmpUGT(B.CreateSub(Place, Start), Size)));
  }
  if (Plan.OfTarget) {
    Guard.placeTemporaryAt(Target.Base);
    Section Stored = Guard.sectionOf(*Plan.OfTemporary.front());
    Section Read = Guard.sectionOf(*Plan.OfTarget);
    Guard.require(B.CreateICmpEQ(Stored.Base, Read.Base));
    Guard.require(haveSameStrides(B, Stored, Read));
    Guard.require(isAscending(B, Stored));
  }
  return Target.Base;
}

/// Runs a copy of \p Nest if \p Held, which stores where it has read. LLVM
/// could not tell that of two addresses, and its check for overlap would fail.
static void cloneInPlace(const ContractPlan &Plan, const CountedLoop &Nest,
                         Value *Held) {
  ValueToValueMapTy Copies;
  Instruction &Choice = cloneNest(Nest, Held, Copies);
  // An array that is read has mostly the right shape, so the original is cold.
  for (Loop *L : Nest.L->getLoopsInPreorder())
    for (StringRef Pass : {SchedulePass, StringLiteral("nestfold-flatten")})
      markDone(*L, Pass);
  auto CopyOf = [&](Instruction *I) {
    return cast_or_null<Instruction>(Copies.lookup(I));
  };
  for (BranchInst *Assumed : Plan.S.assumed())
    if (Instruction *Copy = CopyOf(Assumed))
      cast<BranchInst>(Copy)->setCondition(
          ConstantInt::getTrue(Held->getType()));
  Instruction *Store = CopyOf(Plan.OfTemporary.front());
  Store->setOperand(1, CopyOf(Plan.OfTarget)->getOperand(0));
  SmallVector<Instruction *> Operands;
  for (Instruction *I : Plan.OfOperands)
    if (Instruction *Copy = CopyOf(I))
      Operands.push_back(Copy);
  declareDisjoint(Choice, Store, Operands);
}

/// Leaves the assignment to the case that the guard has failed.
static void assignUnless(Value *Held, CallInst &Assign,
                         const ContractPlan &Plan) {
  IRBuilder<> B(&Assign);
  Instruction *Failed =
      SplitBlockAndInsertIfThen(B.CreateNot(Held), &Assign, false);
  for (StoreInst *Store : make_second_range(Plan.From.Stores))
    moveBefore(*Store, Failed->getIterator());
  B.SetInsertPoint(Failed);
  Value *Adopted = emitAdoption(B, Assign.getArgOperand(0),
                                Assign.getArgOperand(1), Plan.Rank);
  Instruction *Copied =
      SplitBlockAndInsertIfThen(B.CreateNot(Adopted), Failed, false);
  moveBefore(Assign, Copied->getIterator());
  moveBefore(*Plan.Free, Copied->getIterator());
}

static void applyContraction(const Workspace &W, const ContractPlan &Plan,
                             CallInst &Assign) {
  Instruction &First = *Plan.S.first().getNextNode();
  SmallVector<CountedLoop, 4> Loops;
  if (Plan.OfTarget)
    Loops = Plan.S.loopsAround(*Plan.OfTarget);
  StatementGuard Guard(Plan.S);
  Value *Target = emitTests(Guard, Plan, Assign);
  if (W.Trace)
    emitTrace(Guard.builder(), "fortran");
  Value *Held = Guard.finish();

  Value *Memory = Guard.allocateOnFailure(
      Plan.OfTarget ? Constant::getNullValue(Target->getType()) : Target);
  if (Plan.OfTarget)
    cloneInPlace(Plan, Loops.back(), Held);
  else
    declareDisjoint(First, Plan.OfTemporary, Plan.OfOperands);
  // Once adopted, the temporary is read with the tags of the target.
  for (Use *U : finalUsesOf(*Memory))
    if (U->getUser() != Plan.From.Stores.at(field::Base))
      cast<Instruction>(U->getUser())
          ->setMetadata(LLVMContext::MD_tbaa, nullptr);
  Plan.Free->setArgOperand(0, Memory);
  for (Instruction *Reload : make_first_range(Plan.From.Reads))
    Reload->eraseFromParent();
  assignUnless(Held, Assign, Plan);
}

bool contract(Workspace &W, CallInst &Assign, CloneBudget &Budget) {
  Result<unsigned> Rank = rankOf(*Assign.getArgOperand(1));
  auto From = usesOf(*Assign.getArgOperand(1), Assign);
  if (!Rank || *Rank == 0 || !From || !(*From)[field::Base] ||
      !isMalloc(*(*From)[field::Base]))
    return false;
  Result<ContractPlan> Plan = planContraction(Assign, *From, *Rank, W.Known);
  if (Plan && Plan->OfTarget)
    if (auto Why = Budget.spend(Plan->S.loopsAround(*Plan->OfTarget).back()))
      Plan = *Why;
  if (!Plan) {
    W.Report.refused(Assign.getDebugLoc(), Plan.refusal());
    return false;
  }
  if (!mayRewrite(Assign))
    return false;
  W.Report.applied(Assign.getDebugLoc(), "Contracted",
                   "computed an allocatable array without a temporary",
                   "its shape, and no operand overlapping it");
  applyContraction(W, *Plan, Assign);
  return true;
}

} // namespace nestfold::fortran
