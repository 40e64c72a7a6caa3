#ifndef NESTFOLD_SCHEDULE_IR_PARSER_H
#define NESTFOLD_SCHEDULE_IR_PARSER_H

#include "schedule/ir/Kernel.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace nestfold::schedule {

/// Reads a signature and a tree, as the printer writes them:
///
///   parameter n: 0 .. inf
///   array A: float[4*n][4]     ; the bytes between values of each subscript
///   result sum: float
///   sum = (float 0.0)
///   for i = 0 .. n - 1
///     where i >= 2 or n <= 4
///       sum = fadd(sum, A[i][i]) in any order
///
/// The body of a node is what is indented under it. A function that is called
/// is declared in \p M, and sets errno unless \p M says that it touches no
/// memory. The rules of `verify` are not checked.
llvm::Expected<std::unique_ptr<Kernel>> parseKernel(llvm::StringRef Text,
                                                    llvm::Module &M);

} // namespace nestfold::schedule

#endif
