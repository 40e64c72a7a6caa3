#ifndef NESTFOLD_SCHEDULE_EXTRACT_EXTRACT_H
#define NESTFOLD_SCHEDULE_EXTRACT_EXTRACT_H

#include "schedule/extract/Draft.h"
#include "schedule/ir/Kernel.h"

namespace nestfold::extract {

/// A nest as a kernel, and how the two belong together.
struct Extraction {
  /// What the kernel takes for granted, in the function's terms.
  std::unique_ptr<Draft> Source;
  std::unique_ptr<schedule::Kernel> Tree;

  /// What each of the kernel's parameters and arguments stands for.
  llvm::SmallVector<const Symbol *> Parameters = {};
  llvm::SmallVector<Polynomial> Arguments = {};
  /// The same for its inputs. A symbol is a pointer.
  llvm::SmallVector<std::variant<llvm::Value *, const Symbol *>> Inputs = {};
  /// How many entries of tables the guard reads, in the kernel's terms.
  Polynomial EntriesChecked = {};
  /// The program's loops and the user's names of arrays, by the kernel's names.
  llvm::StringMap<const llvm::Loop *> Loops = {};
  llvm::StringMap<std::string> ArrayNames = {};

  /// \p P, which is in terms of \p Of, as the function would compute it. \p Of
  /// is this kernel, or one that is equal to it.
  Polynomial inFunction(const Polynomial &P, const schedule::Kernel &Of) const;
  /// \p Text with the user's names in the place of those in braces.
  std::string withNames(llvm::StringRef Text) const;
};

Result<Extraction> extractKernel(const Accesses &Memory);

/// BuildKernel.cpp: the last step of extraction.
Result<Extraction> buildKernel(std::unique_ptr<Draft> Source);

} // namespace nestfold::extract

#endif
