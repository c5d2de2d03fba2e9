// The search over positions 0, 1, 2... in each dimension. search.py gives them their values.
#include "python/native/search.hpp"

#include "gemmsmith/search.hpp"
#include "python/native/interpreter.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

namespace gemmsmith::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// The size, whether it is ordered, and whether it is structural.
using Dimension = std::tuple<std::size_t, bool, bool>;

/// At exit, Python ends a daemon thread by unwinding it, which through the library would abort.
template <class Call>
auto or_wait_for_exit(const Call& call) {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = or_wait_for_exit(PyGILState_Ensure);
};

bool allows(nb::handle constraint, const SearchPoint& point) {
  const WithGil gil;
  const nb::object positions = nb::cast(point);
  const nb::object answer = nb::steal(or_wait_for_exit(
      [&] { return PyObject_CallFunctionObjArgs(constraint.ptr(), positions.ptr(), nullptr); }));
  if (!answer.is_valid()) throw nb::python_error();
  return nb::cast<bool>(answer);
}

SearchSpace space_of(const std::vector<Dimension>& dimensions, nb::handle constraint) {
  SearchSpace space;
  if (!constraint.is_none()) space.constraint = std::bind_front(allows, constraint);
  for (const auto& [size, is_ordered, is_structural] : dimensions) {
    SearchDimension dimension{.name = std::to_string(space.dimensions.size()),
                              .high = static_cast<double>(size) - 1,
                              .structural = is_structural};
    for (std::size_t position = 0; !is_ordered && position < size; ++position)
      dimension.labels.push_back(std::to_string(position));
    space.dimensions.push_back(std::move(dimension));
  }
  return space;
}

} // namespace

void bind_search(nb::module_& module) {
  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<Search>(module, "Search")
      .def(
          "__init__",
          [](Search* self, const std::vector<Dimension>& dimensions, nb::handle constraint,
             const std::string& strategy, const std::string& acquisition, std::uint64_t seed,
             std::size_t evaluations, const std::vector<SearchPoint>& starts) {
            new (self) Search(space_of(dimensions, constraint), {.strategy = strategy,
                                                                 .acquisition = acquisition,
                                                                 .seed = seed,
                                                                 .evaluations = evaluations,
                                                                 .starts = starts});
          },
          "dimensions"_a, "constraint"_a.none(), "strategy"_a, "acquisition"_a, "seed"_a,
          "evaluations"_a, "starts"_a, nb::keep_alive<1, 3>(), without_gil)
      .def("ask", &Search::ask, "count"_a, without_gil)
      .def("tell", &Search::tell, "positions"_a, "cost"_a, without_gil)
      .def("result_json", [](const Search& search) { return search.result().json; }, without_gil);
}

} // namespace gemmsmith::python
