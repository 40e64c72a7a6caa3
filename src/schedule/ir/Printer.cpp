#include "schedule/ir/Printer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace nestfold::schedule {

static void printType(raw_ostream &OS, const Type *Ty) {
  if (laneCount(Ty) > 1)
    OS << *Ty->getScalarType() << 'x' << laneCount(Ty);
  else
    OS << *Ty;
}

raw_ostream &operator<<(raw_ostream &OS, const Access &A) {
  OS << A.Of->Name;
  for (const Polynomial &Subscript : A.Subscripts)
    OS << '[' << Subscript << ']';
  if (A.Ty != A.Of->Element)
    printType(OS << ':', A.Ty);
  return OS;
}

static void printDeclaration(raw_ostream &OS, const Array &Of) {
  printType(OS << Of.Name << ": ", Of.Element);
  for (auto [Axis, Stride] : enumerate(Of.Strides))
    OS << (Axis && Axis == Of.TableRank ? "->[" : "[") << Stride << ']';
  if (Of.Kind == Array::Buffer)
    OS << " of " << Of.Bytes;
  OS << '\n';
}

static std::string endOf(Interval::Wide End) {
  Interval::Wide Size = End < 0 ? -End : End;
  return (End < 0 ? "-" : "") +
         (Size > UINT64_MAX ? "inf" : std::to_string(uint64_t(Size)));
}

void printSignature(raw_ostream &OS, const Kernel &K) {
  for (const Symbol *Parameter : K.Parameters) {
    OS << "parameter " << Parameter->Name;
    if (Interval Range = Parameter->Range; !Interval().within(Range))
      OS << ": " << endOf(Range.Low) << " .. " << endOf(Range.High);
    OS << '\n';
  }
  for (const Array *Of : K.Arguments)
    printDeclaration(OS << "array ", *Of);
  for (auto [Number, Ty] : enumerate(K.Inputs)) {
    printType(OS << "input $" << Number << ": ", Ty);
    OS << '\n';
  }
  for (const Array *Of : K.Results)
    printDeclaration(OS << "result ", *Of);
}

static std::string nameOf(const Expr &E) {
  switch (E.Kind) {
  case Expr::Broadcast:
    return "broadcast";
  case Expr::Concat:
    return "concat";
  case Expr::Shuffle:
    return "shuffle";
  case Expr::Any:
    return "any";
  case Expr::FillIdle:
    return "fill_idle";
  default:
    break;
  }
  if (E.Op.Callee)
    return '@' + E.Op.Callee->getName().str();
  if (E.Op.Intrinsic)
    return Intrinsic::getBaseName(E.Op.Intrinsic).str();
  std::string Name = Instruction::getOpcodeName(E.Op.Opcode);
  if (E.is(Instruction::ICmp) || E.is(Instruction::FCmp))
    Name += '.' + CmpInst::getPredicateName(E.Op.Predicate).str();
  return Name;
}

namespace {

/// Prints the expressions of one node. Those that are used twice get a line of
/// their own, so that the text grows no faster than the tree.
class ExprPrinter {
public:
  ExprPrinter(raw_ostream &OS, ArrayRef<const Expr *> Roots, unsigned Indent);
  void print(const Expr &E);

private:
  raw_ostream &OS;
  DenseMap<const Expr *, unsigned> Numbers;
};

} // namespace

ExprPrinter::ExprPrinter(raw_ostream &OS, ArrayRef<const Expr *> Roots,
                         unsigned Indent)
    : OS(OS) {
  SmallVector<const Expr *> All = postOrder(Roots);
  DenseMap<const Expr *, unsigned> Uses;
  for (const Expr *Root : Roots)
    ++Uses[Root];
  for (const Expr *E : All)
    for (const Expr *Operand : E->Operands)
      ++Uses[Operand];
  for (const Expr *E : All)
    if (Uses[E] > 1 && !E->Operands.empty()) {
      unsigned Number = Numbers.size();
      OS.indent(Indent) << "let %" << Number << " = ";
      print(*E);
      OS << '\n';
      Numbers[E] = Number;
    }
}

void ExprPrinter::print(const Expr &E) {
  if (auto Named = Numbers.find(&E); Named != Numbers.end()) {
    OS << '%' << Named->second;
    return;
  }
  if (E.Kind == Expr::Constant) {
    E.Literal->printAsOperand(OS << '(', /*PrintType=*/true);
    OS << ')';
  } else if (E.Kind == Expr::Input) {
    OS << '$' << E.Number;
  } else if (E.Kind == Expr::Index) {
    printType(OS << "index:", E.Ty);
    OS << '(' << E.Value << ')';
  } else if (E.Kind == Expr::Load) {
    OS << E.From << (E.Operands.empty() ? "" : " where");
  } else {
    OS << nameOf(E);
    if (E.Operands.empty() || E.Ty != E.Operands.back()->Ty)
      printType(OS << ':', E.Ty);
    if (E.Kind == Expr::Shuffle) {
      interleaveComma(E.Lanes, OS << '<');
      OS << '>';
    }
  }
  if (E.Kind != Expr::Apply && E.Operands.empty())
    return;
  interleaveComma(E.Operands, OS << '(', [&](const Expr *A) { print(*A); });
  OS << ')';
}

static void printFor(raw_ostream &OS, const For &L, unsigned Indent) {
  OS.indent(Indent) << "for " << L.index() << " = " << L.First << " .. "
                    << L.Last;
  if (L.Order != LoopKind::Serial)
    OS << ' ' << LoopKindNames[unsigned(L.Order)];
  if (L.isInStep())
    OS << ' ' << L.Width;
  if (L.Order == LoopKind::Lanes)
    OS << " by " << L.Lanes;
  if (L.Order == LoopKind::Threads)
    OS << ' ' << L.Width << " where " << L.Surplus << " >= 0";
  OS << '\n';
}

static void printIf(raw_ostream &OS, const If &Branch, unsigned Indent) {
  ExprPrinter Values(OS, Branch.Test, Indent);
  OS.indent(Indent) << (!Branch.Test    ? "where "
                        : Branch.IsRare ? "if rarely "
                                        : "if ");
  if (Branch.Test)
    Values.print(*Branch.Test);
  ListSeparator Or(" or ");
  for (const Constraints &All : Branch.Where)
    interleave(
        All.empty() && !Branch.Test ? Constraints{0} : All, OS << Or,
        [&](const Polynomial &P) { OS << P << " >= 0"; }, " and ");
  OS << '\n';
}

static void printAssign(raw_ostream &OS, const Assign &A, unsigned Indent) {
  SmallVector<const Expr *> Roots;
  for (const Store &S : A.Stores)
    Roots.append({S.Value, S.Mask});
  ExprPrinter Values(OS, Roots, Indent);
  for (const Store &S : A.Stores) {
    OS.indent(Indent) << (&S == A.Stores.begin() ? "" : "and ") << S.To
                      << " = ";
    Values.print(*S.Value);
    if (S.Mask) {
      OS << " masked ";
      Values.print(*S.Mask);
    }
    OS << (A.Folds == Folding::InAnyOrder ? " in any order\n" : "\n");
  }
}

void print(raw_ostream &OS, BlockRef Nodes, unsigned Indent) {
  for (const Node *N : Nodes) {
    if (const auto *L = dyn_cast<For>(N))
      printFor(OS, *L, Indent);
    else if (const auto *Branch = dyn_cast<If>(N))
      printIf(OS, *Branch, Indent);
    else if (const auto *A = dyn_cast<Assign>(N))
      printAssign(OS, *A, Indent);
    else
      printDeclaration(OS.indent(Indent) << "alloc ", *cast<Alloc>(N)->Of);
    print(OS, N->Body, Indent + 2);
  }
}

} // namespace nestfold::schedule
