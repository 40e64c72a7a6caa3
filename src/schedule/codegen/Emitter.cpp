#include "schedule/codegen/Emitter.h"

#include "form/LoopMarks.h"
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
  AAMDNodes Tags = AliasScopes.lookup(Ref.Of);
  if (Ref.Source) {
    Access->setDebugLoc(Ref.Source->I->getDebugLoc());
    if (isa<LoadInst, StoreInst>(Ref.Source->I))
      Tags.TBAA = Ref.Source->I->getAAMetadata().TBAA;
  }
  Access->setAAMetadata(Tags);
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

void Emitter::underPredicates(const Statement &S, ArrayRef<Predicate> Tests,
                              CodeBuilder::Action Body) {
  if (Tests.empty())
    return Body();
  auto Rest = [&] { underPredicates(S, Tests.drop_front(), Body); };
  const Reference &Flag = S.Refs[Tests.front().Ref];
  if (is_contained(Tested, std::pair(Flag.Of, Tests.front().Wanted)))
    return Rest();
  Value *Set = read(Flag);
  B.when(Tests.front().Wanted ? Set : B.CreateNot(Set), Rest);
}

void Emitter::emitStatement(const Statement &S) {
  B.SetCurrentDebugLocation(S.Origin->getDebugLoc());
  auto Assign = [&] {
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
  };
  B.when(holds(S.Where), [&] { underPredicates(S, S.Predicates, Assign); });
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
        Body();
        B.SetCurrentDebugLocation(L.Source
                                      ? L.Source->getStartLoc()
                                      : Loop.front().Origin->getDebugLoc());
      });
  if (Made && IsParallel)
    addProperty(*Made, "llvm.loop.parallel_accesses", AccessGroup);
  if (L.StaysScalar)
    markFinal(Made);
}

/// The conditions on data that decide, before \p Loop starts, that none of it
/// will run.
static ArrayRef<Predicate> sharedPredicates(Code Loop, unsigned Depth) {
  const Statement &Front = Loop.front();
  return ArrayRef(Front.Predicates).take_while([&](const Predicate &P) {
    size_t Index = &P - Front.Predicates.data();
    const Reference &Flag = Front.Refs[P.Ref];
    return Flag.Subscripts.size() <= Depth && Flag.Of->isScalar() &&
           !writes(Loop, Flag.Of) && all_of(Loop, [&](const Statement &S) {
             return Index < S.Predicates.size() &&
                    S.Predicates[Index].Wanted == P.Wanted &&
                    S.Refs[S.Predicates[Index].Ref].Of == Flag.Of;
           });
  });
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
  auto Run = [&] {
    SaveAndRestore Outside(Tested);
    for (Predicate P : Shared)
      Tested.push_back({Loop.front().Refs[P.Ref].Of, P.Wanted});
    if (L.Tiling)
      emitTileLoops(*this, Loop, L);
    else
      emitPlainLoop(Loop, L, [&] { emitBody(Loop, L.Depth + 1); });
  };
  // The program may never have looked at them, if the loop does nothing.
  for (Predicate P : Shared) {
    Value *&Flag = scalar(*Loop.front().Refs[P.Ref].Of);
    Flag = B.CreateFreeze(Flag);
  }
  B.when(holds(L.When), [&] {
    B.when(holds(entryCondition(M, Loop, L.Depth)),
           [&] { underPredicates(Loop.front(), Shared, Run); });
  });
}

void Emitter::emitBody(Code Body, unsigned Depth) {
  for (Code Part : partsOf(Body, Depth)) {
    if (const Level *L = loopOf(Part, Depth))
      emitLoop(Part, *L);
    else
      emitStatement(Part.front());
  }
}

} // namespace nestfold
