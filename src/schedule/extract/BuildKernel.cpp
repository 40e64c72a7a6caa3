// Makes a tree of a draft's statements. Nothing in it refers to the function,
// so two nests that compute the same give the same tree.

#include "compat/IR.h"
#include "report/Describe.h"
#include "schedule/extract/Errno.h"
#include "schedule/extract/Extract.h"
#include "schedule/extract/Parity.h"
#include "schedule/ir/Rewrite.h"
#include "schedule/ir/Simplify.h"
#include "schedule/ir/Verifier.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ProfDataUtils.h"

#include "llvm/Analysis/MemoryBuiltins.h"

using namespace llvm;

namespace nestfold::extract {
namespace {

using schedule::Block;
using schedule::Expr;
using Part = MutableArrayRef<Statement>;

class Builder {
public:
  explicit Builder(Extraction &Into)
      : Into(Into), M(*Into.Source), K(*Into.Tree) {}

  std::optional<Refusal> run();

private:
  Polynomial translate(const Polynomial &P);
  const schedule::Array &translate(const Reference &Ref);
  schedule::Access accessOf(const Reference &Ref);
  const Expr &input(std::variant<Value *, const Symbol *> From, Type *Ty);
  const Expr &leafOf(const Statement &S, const Node &N);
  schedule::Operation operationOf(const Node &N);
  Block assign(const Statement &S);
  Block loop(Part Body, unsigned Depth);
  Block build(Part Body, unsigned Depth);
  Block underSharedConstraints(Part Body, unsigned Depth,
                               function_ref<Block()> Inside);
  Condition entryOf(Statements Loop, unsigned Depth);
  Block one(Part &Rest, unsigned Depth);
  Block declarations(Statements Body, unsigned Depth);

  Extraction &Into;
  Draft &M;
  schedule::Kernel &K;
  /// The kernel's variable for each depth, where the walk is.
  SmallVector<const Symbol *> Variables;
  DenseMap<const Array *, const schedule::Array *> Arrays;
  unsigned Scalars = 0, Assignments = 0;
  std::optional<Refusal> Failure;
};

} // namespace

Polynomial Builder::translate(const Polynomial &P) {
  return P.map([&](const Symbol &S) {
    auto Operand = [&](unsigned Index) { return translate(S.Operands[Index]); };
    switch (S.Kind) {
    case Symbol::Row:
      return Polynomial(
          K.Symbols.loaded(*S.V, Operand(0), S.Unsigned, S.Range));
    case Symbol::Min:
    case Symbol::Max:
    case Symbol::Choice:
    case Symbol::Quotient:
    case Symbol::Ratio: {
      Polynomial A = Operand(0), B = Operand(1);
      return S.Kind == Symbol::Min      ? K.Symbols.min(A, B)
             : S.Kind == Symbol::Max    ? K.Symbols.max(A, B)
             : S.Kind == Symbol::Choice ? K.Symbols.choice(A, B, Operand(2))
                                        : K.Symbols.ratio(A, B);
    }
    case Symbol::Variable:
      if (S.Depth)
        return Polynomial(*Variables[S.Depth - 1]);
      [[fallthrough]];
    case Symbol::Parameter:
    case Symbol::Reload: {
      size_t Number = find(Into.Parameters, &S) - Into.Parameters.begin();
      if (Number == Into.Parameters.size()) {
        Into.Parameters.push_back(&S);
        K.addParameter("n" + Twine(Number), S.Range);
      }
      return Polynomial(*K.Parameters[Number]);
    }
    default:
      return Polynomial::invalid();
    }
  });
}

static bool hasLevels(Statements Body, const Array &Of) {
  return Of.Strides.size() > 1 && all_of(Body, [&](const Statement &S) {
           return all_of(S.Refs, [&](const Reference &Ref) {
             return Ref.Of != &Of || Ref.Subscripts.front().asConstant();
           });
         });
}

static uint64_t roomOf(const Array &Of, const DataLayout &DL) {
  uint64_t Bytes = 0;
  const Value *Object =
      Of.Base->V && !Of.HasRows ? getUnderlyingObject(Of.Base->V) : nullptr;
  return isa_and_nonnull<AllocaInst, GlobalVariable>(Object) &&
                 getObjectSize(Object, Bytes, DL, nullptr)
             ? Bytes
             : 0;
}

const schedule::Array &Builder::translate(const Reference &Ref) {
  const Array &Of = *Ref.Of;
  if (const schedule::Array *Known = Arrays.lookup(&Of))
    return *Known;
  if (Of.isScalar())
    return *(Arrays[&Of] = &K.add(schedule::Array{
                 schedule::Array::Scalar, "t" + std::to_string(Scalars++),
                 Of.ScalarType}));
  size_t Number = K.Arguments.size();
  std::string Name = char('A' + Number % 26) +
                     (Number < 26 ? "" : std::to_string(Number / 26));
  Into.Arguments.push_back(Polynomial(*Of.Base) + Of.Offset);
  Into.ArrayNames[Name] = Of.Name;
  K.Arguments.push_back(&K.add(schedule::Array{
      schedule::Array::Argument, Name, Ref.Ty,
      map_to_vector<0>(Of.Strides,
                       [&](auto &Stride) { return translate(Stride); }),
      Of.HasRows, /*Bytes=*/0, hasLevels(M.Body, Of), roomOf(Of, K.Layout)}));
  return *(Arrays[&Of] = K.Arguments.back());
}

schedule::Access Builder::accessOf(const Reference &Ref) {
  return {
      &translate(Ref), Ref.Ty,
      map_to_vector<0>(Ref.Subscripts, [&](auto &P) { return translate(P); }),
      Ref.Alignment, Ref.Source ? Ref.Source->I : nullptr};
}

const Expr &Builder::input(std::variant<Value *, const Symbol *> From,
                           Type *Ty) {
  unsigned Number = find(Into.Inputs, From) - Into.Inputs.begin();
  if (Number == Into.Inputs.size()) {
    Into.Inputs.push_back(From);
    K.Inputs.push_back(Ty);
  }
  return K.intern({.Kind = Expr::Input, .Ty = Ty, .Number = Number});
}

const Expr &Builder::leafOf(const Statement &S, const Node &N) {
  if (N.Kind == Node::Read)
    return K.load(accessOf(S.Refs[N.Ref]));
  if (N.Kind == Node::Invariant) {
    if (auto *Literal = dyn_cast<Constant>(N.V);
        Literal && Literal->isManifestConstant())
      return K.constant(*Literal);
    if (N.Ty->isMetadataTy() || isTokenLike(*N.Ty) || N.Ty->isX86_AMXTy())
      Failure = refuseEffect(*S.Origin);
    return input(N.V, N.Ty);
  }
  if (!N.Ty->isPointerTy())
    return K.index(translate(N.Index), N.Ty);
  const Symbol *Base = baseOf(N.Index);
  const Expr &Start = input(Base, N.Ty);
  const Expr &Offset = K.index(translate(N.Index - Polynomial(*Base)),
                               K.Layout.getIndexType(N.Ty));
  return K.apply(Instruction::GetElementPtr, N.Ty, {&Start, &Offset});
}

schedule::Operation Builder::operationOf(const Node &N) {
  const auto &I = cast<Instruction>(*N.V);
  schedule::Operation Op{
      .Opcode = I.getOpcode(), .MayWrap = N.MayWrap, .Origin = &I};
  if (const auto *Compare = dyn_cast<CmpInst>(&I))
    Op.Predicate = Compare->getPredicate();
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return Op;
  Op.Intrinsic = Call->getIntrinsicID();
  // These ask about the function that they stand in.
  if (is_contained({Intrinsic::returnaddress, Intrinsic::frameaddress,
                    Intrinsic::addressofreturnaddress, Intrinsic::sponentry,
                    Intrinsic::localaddress, Intrinsic::threadlocal_address},
                   Intrinsic::IndependentIntrinsics(Op.Intrinsic)))
    Failure = refuseEffect(I);
  if (Op.Intrinsic)
    return Op;
  Op.Callee = Call->getCalledFunction();
  Op.SetsErrno = I.mayWriteToMemory() && !isComplexArithmetic(I);
  Op.KeepsOrder =
      M.OrdersCalls && I.mayReadOrWriteMemory() && !isComplexArithmetic(I);
  Op.ReadsMemory = M.Readers.contains(&I);
  if (isSquareRoot(I, M.Values.facts())) {
    Op.Intrinsic = Intrinsic::sqrt;
    Op.Callee = Op.SetsErrno ? Op.Callee : nullptr;
  }
  return Op;
}

Block Builder::assign(const Statement &S) {
  SmallVector<const Expr *> Values;
  for (const Node &N : S.Nodes)
    Values.push_back(
        N.Kind != Node::Operation
            ? &leafOf(S, N)
            : &K.apply(operationOf(N), N.Ty,
                       map_to_vector(N.Operands, [&](unsigned Index) {
                         return Values[Index];
                       })));
  schedule::Assign New(accessOf(S.target()), *Values.back());
  New.Instance = {int64_t(Assignments++)};
  for (const Symbol *Variable : Variables)
    New.Instance.emplace_back(*Variable);
  New.Folds = S.Folds;
  New.Origin = S.Origin;
  return {K.add(std::move(New))};
}

Block Builder::declarations(Statements Body, unsigned Depth) {
  Block Nodes;
  for (const Statement &S : Body)
    for (const Reference &Ref : S.Refs)
      if (Ref.Of->isScalar() && Ref.Of->PrivateDepth == Depth &&
          !is_contained(make_second_range(M.Results), Ref.Of) &&
          !schedule::declares(Nodes, translate(Ref)))
        Nodes.push_back(K.add(schedule::Alloc(translate(Ref))));
  return Nodes;
}

/// Tests once, around \p Inside, what all of \p Body requires of the \p Depth
/// loops around it.
Block Builder::underSharedConstraints(Part Body, unsigned Depth,
                                      function_ref<Block()> Inside) {
  Constraints Shared;
  for (const Polynomial &P : Constraints(Body.front().Where.front())) {
    auto Requires = [&](const Statement &S) {
      return all_of(S.Where,
                    [&](auto &All) { return schedule::implies(All, P); });
    };
    if (M.variesFrom(P, Depth) || !all_of(Body, Requires))
      continue;
    addConstraint(translate(P), Shared);
    for (Statement &S : Body)
      for (Constraints &Alternative : S.Where)
        erase(Alternative, P);
  }
  return schedule::under(K, Shared, Inside());
}

Block Builder::loop(Part Body, unsigned Depth) {
  const CountedLoop &L = *loopOf(Body, Depth);
  size_t Number = Into.Loops.size();
  std::string Name = Number < 4 ? std::string(1, "ijkl"[Number])
                                : "i" + std::to_string(Number);
  Into.Loops[Name] = L.Source;
  Polynomial First = translate(L.First);
  schedule::For New(K.variable(Name), First, translate(L.Last));
  New.Location =
      L.Source ? L.Source->getStartLoc() : Body.front().Origin->getDebugLoc();
  Variables.push_back(New.Variable);
  New.Body = declarations(Body, Depth + 1);
  append_range(New.Body, underSharedConstraints(Body, Depth + 1, [&] {
                 return build(Body, Depth + 1);
               }));
  Variables.pop_back();
  return {K.add(std::move(New))};
}

/// Whether \p S only mends a complex product that has come out as NaN.
static bool isRare(const Statement &S) {
  return S.Predicates.size() == 1 && any_of(S.Nodes, [](const Node &N) {
           return N.Kind == Node::Operation && isComplexArithmetic(*N.V) &&
                  all_of(predecessors(cast<Instruction>(N.V)->getParent()),
                         [](BasicBlock *Test) {
                           return hasBranchWeightMD(*Test->getTerminator());
                         });
         });
}

/// The loop or the statement that \p Body starts with.
static Part firstPart(Part Body, unsigned Depth) {
  const CountedLoop *L = loopOf(Body, Depth);
  return L ? Body.take_while([&](auto &S) { return S.isInside(*L); })
           : Body.take_front();
}

/// What must hold for any of \p Loop to run. A loop that the program skips may
/// have any bounds, and must not run empty.
Condition Builder::entryOf(Statements Loop, unsigned Depth) {
  Condition Any;
  for (const Statement &S : Loop)
    for (const Constraints &Alternative : S.Where) {
      Constraints Outer;
      for (const Polynomial &P : Alternative)
        if (!M.variesFrom(P, Depth))
          Outer.push_back(translate(P));
      if (Outer.empty())
        return {{}};
      if (!is_contained(Any, Outer))
        Any.push_back(std::move(Outer));
    }
  return Any;
}

/// Takes one node from the start of \p Rest.
Block Builder::one(Part &Rest, unsigned Depth) {
  Part Own = firstPart(Rest, Depth);
  const Statement &Front = Own.front();
  // Neighbours that have their next predicate in common share its branch.
  if (!Front.Predicates.empty()) {
    auto [Ref, Wanted] = Front.Predicates.front();
    const Reference &Flag = Front.Refs[Ref];
    auto Tests = [&](Part Some) {
      return !writes(Some, Flag.Of) &&
             all_of(Some, [&](auto &S) { return S.tests(0, Flag.Of, Wanted); });
    };
    size_t Count = 0;
    while (Flag.Of->PrivateDepth <= Depth && Count < Rest.size() &&
           Tests(firstPart(Rest.drop_front(Count), Depth)))
      Count += firstPart(Rest.drop_front(Count), Depth).size();
    if (Count) {
      Part Body = Rest.take_front(Count);
      Rest = Rest.drop_front(Count);
      const Expr *Test = &K.load(accessOf(Flag));
      if (!Wanted)
        Test = &K.apply(Instruction::Xor, Test->Ty,
                        {Test, &K.constant(*ConstantInt::getTrue(K.Context))});
      bool IsRare = any_of(Body, isRare);
      for (Statement &S : Body)
        S.Predicates.erase(S.Predicates.begin());
      return underSharedConstraints(Body, Depth, [&]() -> Block {
        return {K.add(schedule::If(*Test, build(Body, Depth), IsRare))};
      });
    }
  }

  Rest = Rest.drop_front(Own.size());
  if (loopOf(Own, Depth))
    return underSharedConstraints(Own, Depth, [&]() -> Block {
      Condition Entry = entryOf(Own, Depth);
      return {K.add(schedule::If(Entry, loop(Own, Depth)))};
    });
  if (!Front.Predicates.empty())
    Failure = refuse(Reason::IrregularControl, describe(*Front.Origin));
  Condition Where = Front.Where;
  for (Constraints &Alternative : Where)
    for (Polynomial &P : Alternative)
      P = translate(P);
  return {K.add(schedule::If(Where, assign(Front)))};
}

Block Builder::build(Part Body, unsigned Depth) {
  Block Nodes;
  while (!Body.empty())
    append_range(Nodes, one(Body, Depth));
  return Nodes;
}

std::optional<Refusal> Builder::run() {
  Block Root = declarations(M.Body, 0);
  append_range(Root, build(M.Body, 0));
  for (auto [Value, Scalar] : M.Results)
    K.Results.push_back(&translate(Reference{Scalar, Scalar->ScalarType}));
  Into.EntriesChecked = translate(M.entriesToCheck());
  if (!Failure && !schedule::isWithinBudget(Root))
    Failure =
        overBudget("the number of terms in an address", Polynomial::MaxTerms);
  if (!Failure)
    K.Original = absorbParities(K, schedule::simplify(K, Root, {}));
  return Failure;
}

Result<Extraction> buildKernel(std::unique_ptr<Draft> Source) {
  const Facts &Known = Source->Values.facts();
  Extraction Made{std::move(Source), std::make_unique<schedule::Kernel>(
                                         Known.F.getContext(), Known.DL)};
  if (std::optional<Refusal> Failure = Builder(Made).run())
    return *Failure;
  return Made;
}

Polynomial Extraction::inFunction(const Polynomial &P,
                                  const schedule::Kernel &Of) const {
  return Source->symbols().substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (S.Kind != Symbol::Variable)
          return std::nullopt;
        return Polynomial(
            *Parameters[find(Of.Parameters, &S) - Of.Parameters.begin()]);
      });
}

std::string Extraction::withNames(StringRef Text) const {
  std::string Named;
  for (auto [Before, Rest] = Text.split('{'); !Text.empty();
       std::tie(Before, Rest) = Text.split('{')) {
    auto [Name, After] = Rest.split('}');
    Named += Before;
    if (const auto Found = Loops.find(Name); Found != Loops.end())
      Named +=
          Found->second ? labelOf(*Found->second) : "of a memset or memcpy";
    else if (!Rest.empty())
      Named += ArrayNames.contains(Name) ? ArrayNames.at(Name)
                                         : '{' + Name.str() + '}';
    Text = After;
  }
  return Named;
}

} // namespace nestfold::extract
