#include "schedule/codegen/Emitter.h"

#include "form/LoopMarks.h"
#include "schedule/Cost.h"
#include "schedule/codegen/TileLoops.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

Emitter::Emitter(const Model &M, const Version &Plan, CodeBuilder &B,
                 Expander &Expand, DenseMap<const Array *, Value *> Buffers,
                 AllocaInst *&Scratch)
    : M(M), B(B), Plan(Plan), Expand(Expand), Buffers(std::move(Buffers)),
      Scratch(Scratch) {
  for (const Statement &S : Plan.Statements)
    for (const Reference &Ref : S.Refs)
      if (Ref.Of->isScalar() && !Scalars.contains(Ref.Of))
        Scalars[Ref.Of] = B.declare(Ref.Ty);
  declareAliasScopes();
}

/// The guard has shown that a written array overlaps no other, in this run of
/// the nest.
void Emitter::declareAliasScopes() {
  MDBuilder Metadata(B.getContext());
  MDNode *Domain = Metadata.createAnonymousAliasScopeDomain("nestfold");
  MapVector<const Array *, llvm::Metadata *> Written;
  for (const Statement &S : Plan.Statements)
    if (const Array *Of = S.target().Of;
        !Of->isScalar() && !Written.contains(Of)) {
      Written[Of] = Metadata.createAnonymousAliasScope(Domain);
      AliasScopes[Of].Scope = MDNode::get(B.getContext(), Written[Of]);
      B.CreateNoAliasScopeDeclaration(AliasScopes[Of].Scope);
    }
  for (const Statement &S : Plan.Statements)
    for (const Reference &Ref : S.Refs) {
      auto Others = to_vector(make_second_range(Written));
      erase(Others, Written.lookup(Ref.Of));
      AliasScopes[Ref.Of].NoAlias =
          Others.empty() ? nullptr : MDNode::get(B.getContext(), Others);
    }
}

Instruction *Emitter::annotate(Instruction *Access, const Reference &Ref) {
  if (Ref.Source)
    Access->setDebugLoc(Ref.Source->I->getDebugLoc());
  // No type tag: it holds only for the program's own access, in its own place.
  Access->setAAMetadata(AliasScopes.lookup(Ref.Of));
  Access->setMetadata(LLVMContext::MD_access_group, AccessGroup);
  return Access;
}

Value *Emitter::scratch(uint64_t Bytes) {
  Type *Ty = ArrayType::get(B.getInt8Ty(), Bytes);
  const Facts &Known = M.Values.facts();
  if (!Scratch)
    Scratch =
        new AllocaInst(Ty, Known.DL.getAllocaAddrSpace(), nullptr, Align(16),
                       "lanes", Known.F.getEntryBlock().begin());
  else if (Scratch->getAllocatedType()->getArrayNumElements() < Bytes)
    Scratch->setAllocatedType(Ty);
  return Scratch;
}

Value *Emitter::holds(const Constraints &All) {
  Value *Holds = B.getTrue();
  for (const Polynomial &P : All) {
    Value *This = B.CreateIsNotNeg(index(P));
    Holds = Holds == B.getTrue() ? This : B.CreateAnd(Holds, This);
  }
  return Holds;
}

Value *Emitter::holds(const Condition &Any) {
  return B.CreateOr(map_to_vector(Any, [&](auto &All) { return holds(All); }));
}

Value *Emitter::addressOf(const Reference &Ref) {
  if (Value *Buffer = buffer(*Ref.Of))
    return B.CreatePtrAdd(Buffer, index(Ref.Address));
  return Expand.pointer(B, Ref.Address);
}

Value *Emitter::read(const Reference &Ref) {
  if (Ref.Of->isScalar())
    return scalar(*Ref.Of);
  return annotate(B.CreateAlignedLoad(Ref.Ty, addressOf(Ref), Ref.Alignment),
                  Ref);
}

Value *Emitter::compute(const Node &N, ArrayRef<Value *> Operands) {
  if (N.Kind == Node::Invariant)
    return N.V;
  if (N.Kind == Node::Counter)
    return Expand.value(B, N.Index, N.Ty);
  auto &Original = *cast<Instruction>(N.V);
  Instruction *Copy = Original.clone();
  for (auto [Index, Operand] : enumerate(Operands))
    Copy->setOperand(Index, Operand);
  // A tile computes it whether or not its conditions hold.
  if (auto *Call = dyn_cast<IntrinsicInst>(Copy))
    Call->dropUBImplyingAttrsAndUnknownMetadata({LLVMContext::MD_fpmath});
  Copy->dropUnknownNonDebugMetadata(
      {LLVMContext::MD_fpmath, LLVMContext::MD_tbaa, LLVMContext::MD_prof});
  if (N.MayWrap)
    Copy->dropPoisonGeneratingAnnotations();
  Copy->insertInto(B.GetInsertBlock(), B.GetInsertPoint());
  Copy->setName(Original.getName());
  return Copy;
}

void Emitter::underPredicate(const Reference &Flag, bool Wanted,
                             CodeBuilder::Action Body) {
  if (is_contained(Tested, std::pair(Flag.Of, Wanted)))
    return Body();
  Value *Set = read(Flag);
  B.when(Wanted ? Set : B.CreateNot(Set), Body);
}

void Emitter::assign(const Statement &S) {
  SmallVector<Value *> Values;
  for (const Node &N : S.Nodes)
    Values.push_back(
        N.Kind == Node::Read
            ? read(S.Refs[N.Ref])
            : compute(N, map_to_vector(N.Operands, [&](unsigned Index) {
                        return Values[Index];
                      })));
  const Reference &To = S.target();
  if (To.Of->isScalar())
    scalar(*To.Of) = Values.back();
  else
    annotate(B.CreateAlignedStore(Values.back(), addressOf(To), To.Alignment),
             To);
}

/// Neighbours that have their next predicate in common share its branch.
void Emitter::emitPassing(Code Run, size_t Passed) {
  while (!Run.empty()) {
    const Statement &S = Run.front();
    B.SetCurrentDebugLocation(S.Origin->getDebugLoc());
    if (Passed == S.Predicates.size()) {
      assign(Run.consume_front());
      continue;
    }
    Predicate P = S.Predicates[Passed];
    const Reference &Flag = S.Refs[P.Ref];
    Code Alike = Run.take_while([&](const Statement &Next) {
      return &Next == &S ||
             (Flag.Of->isScalar() && Next.target().Of != Flag.Of &&
              S.target().Of != Flag.Of &&
              Next.tests(Passed, Flag.Of, P.Wanted));
    });
    underPredicate(Flag, P.Wanted, [&] { emitPassing(Alike, Passed + 1); });
    Run = Run.drop_front(Alike.size());
  }
}

void Emitter::emitStatements(Code Run) {
  B.SetCurrentDebugLocation(Run.front().Origin->getDebugLoc());
  B.when(holds(Run.front().Where), [&] { emitPassing(Run, 0); });
}

static void addProperty(Loop &L, StringRef Name, ArrayRef<Metadata *> Values) {
  LLVMContext &Context = L.getHeader()->getContext();
  SmallVector<Metadata *> Operands = {MDString::get(Context, Name)};
  append_range(Operands, Values);
  L.setLoopID(makePostTransformationMetadata(Context, L.getLoopID(), {},
                                             MDNode::get(Context, Operands)));
}

void Emitter::markFinal(Loop *L) {
  if (!L)
    return;
  addStringMetadataToLoop(L, "llvm.loop.isvectorized", 1);
  addProperty(*L, "llvm.loop.unroll.disable", {});
  markDone(*L, "nestfold-load-pre");
}

void Emitter::emitPlainLoop(Code Loop, const Level &L,
                            CodeBuilder::Action Body) {
  bool IsParallel = Plan.Parallel.contains(&L);
  SaveAndRestore<MDNode *> Group(
      AccessGroup,
      IsParallel ? MDNode::getDistinct(B.getContext(), {}) : nullptr);
  Value *First = index(L.First);
  llvm::Loop *Made =
      B.loop(First, index(L.Last), B.getInt64(1), "loop", [&](Value *Index) {
        bind(L.Depth, Index);
        // One that is set under a condition would seem to be carried.
        for (const Statement &S : Loop)
          if (S.target().isPrivateTo(L.Depth))
            scalar(*S.target().Of) = Constant::getNullValue(S.target().Ty);
        Body();
        B.SetCurrentDebugLocation(L.Source
                                      ? L.Source->getStartLoc()
                                      : Loop.front().Origin->getDebugLoc());
      });
  if (Made && IsParallel)
    addProperty(*Made, "llvm.loop.parallel_accesses", AccessGroup);
  if (L.StaysScalar || wouldRaiseInVectors(M, Loop, L.Depth))
    markFinal(Made);
}

/// What the counters around \p Loop must satisfy for any of it to run.
static Condition entryCondition(const Model &M, Code Loop, unsigned Depth) {
  Condition Any;
  for (const Statement &S : Loop)
    for (Constraints Alternative : S.Where) {
      erase_if(Alternative, [&](auto &P) { return M.variesFrom(P, Depth); });
      if (Alternative.empty())
        return {{}};
      if (!is_contained(Any, Alternative))
        Any.push_back(std::move(Alternative));
    }
  return Any;
}

void Emitter::emitLoop(Code Loop, const Level &L) {
  B.SetCurrentDebugLocation(L.Source ? L.Source->getStartLoc()
                                     : Loop.front().Origin->getDebugLoc());
  ArrayRef<Predicate> Shared = sharedPredicates(Loop, L.Depth);
  // The program may never have looked at them, if the loop does nothing.
  Value *Passes = holds(entryCondition(M, Loop, L.Depth));
  SaveAndRestore Outside(Tested);
  for (Predicate P : Shared) {
    const Array *Flag = Loop.front().Refs[P.Ref].Of;
    if (is_contained(Tested, std::pair(Flag, P.Wanted)))
      continue;
    Value *Set = B.CreateFreeze(scalar(*Flag));
    Passes = B.CreateAnd(P.Wanted ? Set : B.CreateNot(Set), Passes);
    Tested.push_back({Flag, P.Wanted});
  }
  B.when(holds(L.When), [&] {
    B.when(Passes, [&] {
      if (L.Tiling)
        emitTileLoops(*this, Loop, L);
      else
        emitPlainLoop(Loop, L, [&] { emitBody(Loop, L.Depth + 1); });
    });
  });
}

void Emitter::emitBody(Code Body, unsigned Depth) {
  while (!Body.empty()) {
    const Level *L = loopOf(Body, Depth);
    Code Part = Body.take_while([&](const Statement &S) {
      return L ? S.isInside(*L)
               : S.depth() == Depth && S.Where == Body.front().Where;
    });
    L ? emitLoop(Part, *L) : emitStatements(Part);
    Body = Body.drop_front(Part.size());
  }
}

} // namespace nestfold
