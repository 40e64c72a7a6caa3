#include "analysis/AliasTags.h"

#include "llvm/IR/Instruction.h"

using namespace llvm;

namespace nestfold {

static bool areDeclared(const MDNode *List) {
  return !List || all_of(List->operands(), [&](Metadata *Scope) {
    MDNode *Alone = MDNode::getIfExists(List->getContext(), Scope);
    Value *Operand =
        Alone ? MetadataAsValue::getIfExists(List->getContext(), Alone)
              : nullptr;
    return Operand && !Operand->use_empty();
  });
}

AAMDNodes lastingAliasTags(const Instruction &I) {
  AAMDNodes Tags = I.getAAMetadata();
  Tags.TBAA = Tags.TBAAStruct = nullptr;
  if (!areDeclared(Tags.Scope) || !areDeclared(Tags.NoAlias))
    Tags.Scope = Tags.NoAlias = nullptr;
  return Tags;
}

} // namespace nestfold
