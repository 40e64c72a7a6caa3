// An opt-out covers all that is written inside the function, and nothing that it only calls.
// Each ON line must be rewritten, and each OFF line only when the attribute is taken away.
//
// DEFINE: %{flags} = -std=c++20 -O2 -fopenmp -fblocks -gline-tables-only %s
// DEFINE: %{lines} = 2>&1 | sed -nE 's/.*enclosed.cpp:([0-9]+):[0-9]+:.*flattened.*/\1/p' | sort -nu
// RUN: grep -n '// ON$' %s | cut -d: -f1 > %t.on
// RUN: grep -nE '// (ON|OFF)$' %s | cut -d: -f1 > %t.all
// RUN: %clangxx %{flags} -Rpass=nestfold -c -o %t.o -DOFF= %{lines} | diff - %t.all
// RUN: for mode in -O2 -flto=thin -funique-internal-linkage-names; do \
// RUN:   %clangxx %{flags} -Rpass=nestfold -c -o %t.o $mode %{lines} | diff - %t.on || exit 1; done
//
// The marks reach the linker, which sees no annotation of an imported function.
// RUN: %clangxx %{flags} -flto=thin -mllvm -nestfold-before-thinlto=false -c -o %t.bc
// RUN: %opt '-passes=thinlto<O2>' -pass-remarks=nestfold -disable-output %t.bc %{lines} | diff - %t.on

#ifndef OFF
#define OFF __attribute__((annotate("nestfold_off")))
#endif
#define APART __attribute__((noinline))
#define PARAMETERS int *a, int n, int m
#define NEST for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i * m + j] += __LINE__;

template <class F> APART void through(F f) { f(1); }
void keep(void (*)(PARAMETERS));
void keep(void (^)(PARAMETERS));

APART static void called(PARAMETERS) { NEST } // ON
static void callback(PARAMETERS) { NEST }     // ON

OFF void regions(PARAMETERS) {
#pragma omp parallel firstprivate(a, n, m)
  {
    NEST // OFF
#pragma omp parallel firstprivate(a, n, m)
    NEST // OFF
#pragma omp task
    NEST // OFF
    through([=](int) { NEST }); // OFF
  }
#pragma omp target map(a[0 : n * m])
  NEST // OFF
  called(a, n, m);
  keep(callback);
}

OFF void lambdas(PARAMETERS) {
  keep([](PARAMETERS) { NEST }); // OFF
  through([=](auto) {
    NEST // OFF
    through([=](auto) {
      NEST // OFF
#pragma omp parallel firstprivate(a, n, m)
      NEST // OFF
    });
  });
  struct Local {
    static void member(PARAMETERS) { NEST } // OFF
  };
  keep(Local::member);
  keep(^(PARAMETERS) { NEST });  // OFF
  keep(^(int *a, int, int) { NEST }); // OFF
}

// Another overload, whose symbol begins with that of the one above.
void lambdas(PARAMETERS, int) {
  keep([](PARAMETERS) { NEST }); // ON
  through([=](int) OFF {
    keep([](PARAMETERS) { NEST }); // OFF
  });
#pragma omp parallel firstprivate(a, n, m)
  NEST // ON
}

extern "C" OFF void plain() { keep([](PARAMETERS) { NEST }); }         // OFF
OFF static void hidden() { keep([](PARAMETERS) { NEST }); }            // OFF
template <class T> OFF void generic(T) { keep([](PARAMETERS) { NEST }); } // OFF
struct [[gnu::abi_tag("tag")]] Tagged {};
OFF Tagged tagged() { keep([](PARAMETERS) { NEST }); return {}; }      // OFF
struct Object {
  OFF Object() { keep([](PARAMETERS) { NEST }); }  // OFF
  OFF ~Object() { keep([](PARAMETERS) { NEST }); } // OFF
};

// A copy that was inlined into an opted-out function stays off when that is inlined too.
static void inner(PARAMETERS) { NEST } // OFF
OFF static void middle(PARAMETERS) { inner(a, n, m); }

void user(PARAMETERS) {
  hidden();
  generic(1);
  Object();
  middle(a, n, m);
}

// The parts of a coroutine.
namespace std {
template <class Result, class...> struct coroutine_traits { using promise_type = Result; };
template <class = void> struct coroutine_handle {
  static coroutine_handle from_address(void *) noexcept;
};
} // namespace std
struct Task {
  Task get_return_object(), initial_suspend(), final_suspend() noexcept;
  void return_void(), unhandled_exception(), await_resume() noexcept;
  bool await_ready() noexcept;
  void await_suspend(std::coroutine_handle<Task>) noexcept;
};
OFF Task coroutine(PARAMETERS) {
  co_await Task();
  NEST // OFF
}
