#include "schedule/model/Model.h"

#include "report/Describe.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;

namespace nestfold {

std::string labelOf(const Level &L) {
  return L.Source ? labelOf(*L.Source) : "of a memset or memcpy";
}

void Statement::rewrite(function_ref<Polynomial(const Polynomial &)> Change) {
  for (Constraints &Alternative : Where)
    for (Polynomial &P : Alternative)
      P = Change(P);
  for (Reference &Ref : Refs) {
    Ref.Address = Change(Ref.Address);
    for (Polynomial &P : Ref.Subscripts)
      P = Change(P);
  }
  for (Node &N : Nodes)
    N.Index = Change(N.Index);
  for (Polynomial &P : OriginalTime)
    P = Change(P);
}

bool Statement::isRare() const {
  return !Predicates.empty() && any_of(Nodes, [](const Node &N) {
    return N.Kind == Node::Operation && isComplexArithmetic(*N.V) &&
           all_of(predecessors(cast<Instruction>(N.V)->getParent()),
                  [](BasicBlock *Test) {
                    return hasBranchWeightMD(*Test->getTerminator());
                  });
  });
}

SmallVector<Code> partsOf(Code Body, unsigned Depth) {
  SmallVector<Code> Parts;
  while (!Body.empty()) {
    const Level *L = loopOf(Body, Depth);
    Parts.push_back(L ? Body.take_while([&](auto &S) { return S.isInside(*L); })
                      : Body.take_front());
    Body = Body.drop_front(Parts.back().size());
  }
  return Parts;
}

bool isInnermost(Code Loop, unsigned Depth) {
  return all_of(Loop, [&](auto &S) { return S.depth() == Depth + 1; });
}

bool writes(Code Body, const Array *Of) {
  return any_of(Body, [&](auto &S) { return S.target().Of == Of; });
}

ArrayRef<Predicate> sharedPredicates(Code Loop, unsigned Depth) {
  const Statement &Front = Loop.front();
  return ArrayRef(Front.Predicates).take_while([&](const Predicate &P) {
    const Reference &Flag = Front.Refs[P.Ref];
    return Flag.Subscripts.size() <= Depth && Flag.Of->isScalar() &&
           !writes(Loop, Flag.Of) && all_of(Loop, [&](const Statement &S) {
             return S.tests(&P - Front.Predicates.data(), Flag.Of, P.Wanted);
           });
  });
}

Model::Model(Counters &Values) : Values(Values) {
  // A memset, a strip and a wavefront each add a loop.
  for (unsigned Depth = 0; Depth < 2 * MaxDepth; ++Depth)
    Dims.push_back(&symbols().variable(Depth + 1));
}

bool Model::variesFrom(const Polynomial &P, unsigned Depth) const {
  return P.mentions([&](const Symbol &S) {
    return S.Kind == Symbol::Variable && S.Depth > Depth;
  });
}

bool Model::variesFrom(const Constraints &All, unsigned Depth) const {
  return any_of(All, [&](const Polynomial &P) { return variesFrom(P, Depth); });
}

void addConstraint(const Polynomial &P, Constraints &Into) {
  for (const Polynomial::Term &T : P.terms()) {
    const Symbol *S = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
    // An invariant stays whole beside variables: isl would not know its parts
    // where it meets the whole.
    if (!S || S->Kind != (T.Coefficient > 0 ? Symbol::Min : Symbol::Max) ||
        (!S->Depth && !P.isInvariant()))
      continue;
    for (const Polynomial &Arm : S->Operands)
      addConstraint(P - Polynomial(T) + Arm * T.Coefficient, Into);
    return;
  }
  // Of two that differ by a constant, the stricter says it all.
  for (Polynomial &Other : Into)
    if (std::optional<int64_t> Gap = (P - Other).asConstant()) {
      Other += std::min<int64_t>(*Gap, 0);
      return;
    }
  Into.push_back(P);
}

bool neverHold(const Constraints &All) {
  return any_of(All, [](const Polynomial &P) { return rangeOf(P).High < 0; });
}

Constraints Model::boundsOf(ArrayRef<const Level *> Loops) const {
  Constraints All;
  for (const Level *L : Loops) {
    addConstraint(var(L->Depth) - L->First, All);
    addConstraint(L->Last - var(L->Depth), All);
    for (const Polynomial &P : L->When)
      addConstraint(P, All);
  }
  return All;
}

Polynomial Model::extreme(const Polynomial &P, const Symbol &Dim,
                          const Polynomial &First, const Polynomial &Last,
                          bool Greatest) const {
  Polynomial Sum = P.isValid() ? 0 : P;
  for (const Polynomial::Term &T : P.terms()) {
    if (!Polynomial(T).mentions(Dim)) {
      Sum += Polynomial(T);
      continue;
    }
    if (T.Factors.size() != 1)
      return Polynomial::invalid();
    const Symbol &S = *T.Factors[0];
    bool Up = Greatest == (T.Coefficient > 0);
    auto Arm = [&](unsigned Index) {
      return extreme(S.Operands[Index], Dim, First, Last, Up);
    };
    Polynomial End = Polynomial::invalid();
    if (&S == &Dim)
      End = Up ? Last : First;
    else if (S.Kind == Symbol::Min)
      End = symbols().min(Arm(0), Arm(1));
    else if (S.Kind == Symbol::Max)
      End = symbols().max(Arm(0), Arm(1));
    else if (S.Kind == Symbol::Quotient)
      End = symbols().quotient(Arm(0), S.Operands[1].constantTerm());
    else if (S.Kind == Symbol::Choice)
      End = Up ? symbols().max(Arm(1), Arm(2)) : symbols().min(Arm(1), Arm(2));
    Sum += End * T.Coefficient;
  }
  return Sum;
}

Polynomial Model::extreme(Polynomial P, ArrayRef<const Level *> Path,
                          unsigned From, bool Greatest) const {
  for (const Level *L : reverse(Path.drop_front(From)))
    P = extreme(P, dim(L->Depth), L->First, L->Last, Greatest);
  return P;
}

Polynomial Model::upperBound(const Polynomial &P, ArrayRef<const Level *> Path,
                             unsigned From) const {
  // Any arm of a minimum will do, and a constant one is best.
  Constraints Arms;
  addConstraint(P, Arms);
  Polynomial Best = Polynomial::invalid();
  for (const Polynomial &Arm : Arms) {
    Polynomial Bound = extreme(Arm, Path, From, /*Greatest=*/true);
    if (!Best.isValid() || Bound.asConstant())
      Best = Bound;
  }
  return Best;
}

Polynomial Model::mostTrips(ArrayRef<const Level *> Path,
                            unsigned Depth) const {
  Polynomial Count = Path[Depth]->count();
  return Count.isInvariant() ? Count
                             : upperBound(Count, Path.take_front(Depth));
}

Polynomial Model::volume(ArrayRef<const Level *> Path, unsigned From) const {
  Polynomial Product = 1;
  for (unsigned Depth = From; Depth < Path.size(); ++Depth)
    Product = Product * mostTrips(Path, Depth);
  return Product;
}

bool isAffine(const Polynomial &P) {
  // Keeps the arithmetic of generated loop bounds far from wrapping.
  constexpr int64_t MaxCoefficient = 1 << 12, MaxConstant = int64_t(1) << 48;
  return P.isValid() && all_of(P.terms(), [](const Polynomial::Term &T) {
           if (std::abs(T.Coefficient) >
               (T.Factors.empty() ? MaxConstant : MaxCoefficient))
             return false;
           if (Polynomial(T).isInvariant())
             return true;
           return T.Factors.size() == 1 && !T.Factors[0]->isLoaded() &&
                  all_of(T.Factors[0]->Operands, isAffine);
         });
}

std::optional<Polynomial> strideOf(const Polynomial &P, const Symbol &Dim) {
  std::optional<Polynomial::Line> Line = P.along(Dim);
  return Line ? std::optional(Line->Slope) : std::nullopt;
}

static void printReference(raw_ostream &OS, const Reference &Ref) {
  if (!Ref.Of->isScalar() && Ref.Subscripts.empty()) {
    OS << '[' << Ref.Address << ']';
    return;
  }
  OS << Ref.Of->Name;
  for (const Polynomial &Subscript : Ref.Subscripts)
    OS << '[' << Subscript << ']';
}

static void printValue(raw_ostream &OS, const Statement &S, unsigned Index,
                       BitVector &Printed) {
  const Node &N = S.Nodes[Index];
  if (N.Kind == Node::Read)
    return printReference(OS, S.Refs[N.Ref]);
  if (N.Kind == Node::Invariant)
    return N.V->printAsOperand(OS, /*PrintType=*/false);
  if (N.Kind == Node::Counter) {
    OS << N.Index;
    return;
  }
  auto *Call = dyn_cast<CallBase>(N.V);
  OS << (Call ? Call->getCalledOperand()->getName()
              : cast<Instruction>(N.V)->getOpcodeName())
     << '(';
  if (Printed.test(Index))
    OS << "...";
  else
    interleaveComma(N.Operands, OS, [&](unsigned Operand) {
      printValue(OS, S, Operand, Printed);
    });
  Printed.set(Index);
  OS << ')';
}

static void printConstraints(raw_ostream &OS, const Constraints &All) {
  interleave(
      All, OS, [&](const Polynomial &P) { OS << P << " >= 0"; }, " and ");
}

static void printStatement(raw_ostream &OS, const Statement &S) {
  if (S.Where != Condition{{}}) {
    ListSeparator Or(" or ");
    OS << "if ";
    for (const Constraints &Alternative : S.Where)
      printConstraints(OS << Or, Alternative);
    OS << ": ";
  }
  for (Predicate P : S.Predicates) {
    printReference(OS << (P.Wanted ? "if " : "unless "), S.Refs[P.Ref]);
    OS << ": ";
  }
  printReference(OS, S.target());
  BitVector Printed(S.Nodes.size());
  printValue(OS << " = ", S, S.Nodes.size() - 1, Printed);
  OS << '\n';
}

void Model::print(raw_ostream &OS, Code Body) const {
  const Statement *Previous = nullptr;
  for (const Statement &S : Body) {
    for (const Level *L : S.Path) {
      if (Previous && Previous->isInside(*L))
        continue;
      OS.indent(2 * L->Depth + 2) << "for " << var(L->Depth) << " from "
                                  << L->First << " to " << L->Last;
      printConstraints(OS << (L->When.empty() ? "" : " if "), L->When);
      OS << '\n';
    }
    printStatement(OS.indent(2 * S.depth() + 2), S);
    Previous = &S;
  }
}

} // namespace nestfold
