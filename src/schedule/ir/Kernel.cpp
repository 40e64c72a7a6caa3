#include "schedule/ir/Kernel.h"

#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold::schedule {

const Symbol &Kernel::addParameter(const Twine &Name, Interval Range) {
  auto &Entry = *Names.try_emplace(Name.str()).first;
  assert(!Entry.second && "the name is taken");
  Entry.second = &Symbols.variable(0, Range, Entry.first());
  return *Parameters.emplace_back(Entry.second);
}

const Symbol &Kernel::variable(const Twine &Name, unsigned Depth) {
  auto &Entry = *Names.try_emplace(Name.str()).first;
  if (!Entry.second)
    Entry.second = &Symbols.variable(Depth, {}, Entry.first());
  return *Entry.second;
}

const Node *Kernel::withBody(const Node &Like, BlockRef Body) {
  auto Copy = [&](auto New) -> const Node * {
    New.Body.assign(Body.begin(), Body.end());
    return add(std::move(New));
  };
  return isa<For>(Like) ? Copy(cast<For>(Like)) : Copy(cast<If>(Like));
}

const Expr &Kernel::intern(Expr Wanted) {
  ++Lookups;
  hash_code Hash = hash_combine(
      Wanted.Kind, Wanted.Ty, hash_combine_range(Wanted.Operands),
      Wanted.Literal, Wanted.Value, Wanted.From.Of, Wanted.Op.Opcode);
  for (const Polynomial &Subscript : Wanted.From.Subscripts)
    Hash = hash_combine(Hash, Subscript);
  // DenseMap reserves the two largest keys.
  auto &Bucket = ByHash[static_cast<unsigned>(Hash) >> 1];
  for (const Expr *E : Bucket)
    if (*E == Wanted && E->From.Alignment == Wanted.From.Alignment)
      return *E;
  return *Bucket.emplace_back(&Expressions.emplace_back(std::move(Wanted)));
}

const Expr &Kernel::constant(Constant &Literal) {
  return intern(
      {.Kind = Expr::Constant, .Ty = Literal.getType(), .Literal = &Literal});
}

const Expr &Kernel::index(const Polynomial &Value, Type *Ty) {
  return intern({.Kind = Expr::Index, .Ty = Ty, .Value = Value});
}

const Expr &Kernel::load(const Access &From) {
  return intern({.Kind = Expr::Load, .Ty = From.Ty, .From = From});
}

const Expr &Kernel::apply(const Operation &Op, Type *Ty,
                          ArrayRef<const Expr *> Operands) {
  return intern({.Kind = Expr::Apply,
                 .Ty = Ty,
                 .Operands = SmallVector<const Expr *, 3>(Operands),
                 .Op = Op});
}

int64_t Kernel::sizeOf(Type *Ty) const {
  return int64_t(Layout.getTypeStoreSize(Ty).getFixedValue());
}

} // namespace nestfold::schedule
