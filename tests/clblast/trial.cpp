#include "clblast/trial.hpp"

#include "gemmsmith/gemmsmith.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gemmsmith::test {
namespace {

using std::size_t;

constexpr Number unreadable{NAN, NAN}, guard{99, 99};

void require(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL status " + std::to_string(status));
}

template <class Handle>
Handle query(cl_command_queue queue, cl_command_queue_info name) {
  void* handle = nullptr;
  require(clGetCommandQueueInfo(queue, name, sizeof handle, static_cast<void*>(&handle), nullptr));
  return static_cast<Handle>(handle);
}

cl_command_queue queue_of_chosen_device() {
  static gemmsmith_context* chooser = nullptr;
  if (chooser == nullptr && gemmsmith_context_create(nullptr, &chooser) != GEMMSMITH_OK)
    throw std::runtime_error(gemmsmith_error_message());
  return gemmsmith_context_queue(chooser, 0);
}

std::vector<Number> as_stored(const std::vector<Number>& numbers, Element element) {
  return decoded(encoded(numbers, element), element);
}

bool has_long_rows(const Operand& operand, Layout layout) {
  return (layout == Layout::kRowMajor) != (operand.transpose != Transpose::kNo);
}

std::string text_of(Number number) {
  return std::to_string(number.real()) + " + " + std::to_string(number.imag()) + "i";
}

} // namespace

cl_device_id chosen_device() {
  return query<cl_device_id>(queue_of_chosen_device(), CL_QUEUE_DEVICE);
}

Owner<cl_context> new_context() {
  cl_device_id device = chosen_device();
  cl_int status = CL_SUCCESS;
  Owner<cl_context> context{clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status)};
  require(status);
  return context;
}

cl_context shared_context() {
  return query<cl_context>(queue_of_chosen_device(), CL_QUEUE_CONTEXT);
}

Owner<cl_command_queue> new_queue(cl_context context, cl_command_queue_properties properties) {
  cl_int status = CL_SUCCESS;
  Owner<cl_command_queue> queue{
      clCreateCommandQueue(context, chosen_device(), properties, &status)};
  require(status);
  return queue;
}

Trial::Trial(Entry entry, cl_command_queue queue, const Recipe& recipe)
    : arguments{.layout = recipe.layout,
                .m = recipe.m,
                .n = recipe.n,
                .k = recipe.k,
                .count = entry.form == Form::single ? 1 : recipe.count,
                .a = {.transpose = recipe.a_transpose},
                .b = {.transpose = recipe.b_transpose},
                .queue = queue},
      entry_(std::move(entry)) {
  Arguments& x = arguments;
  const std::vector<Number> alphas = as_stored(recipe.alphas, entry_.element);
  const std::vector<Number> betas = as_stored(recipe.betas, entry_.element);
  for (size_t product = 0; product < x.count; ++product) {
    const size_t turn = entry_.form == Form::listed ? product : 0;
    x.alphas.push_back(alphas[turn % alphas.size()]);
    x.betas.push_back(betas[turn % betas.size()]);
  }
  fill(x.a, a_, x.m, x.k, 1);
  fill(x.b, b_, x.k, x.n, 2);
  fill(x.c, c_, x.m, x.n, 3);
  upload(x.a, a_);
  upload(x.b, b_);
  upload(x.c, c_);
}

void Trial::fill(Operand& operand, Storage& storage, size_t rows, size_t cols, int seed) {
  const bool by_rows = has_long_rows(operand, arguments.layout), is_output = &storage == &c_;
  const auto margin = static_cast<size_t>(seed);
  operand.ld = (by_rows ? cols : rows) + margin;
  operand.stride = (by_rows ? rows : cols) * operand.ld + margin;
  for (size_t product = 0; product < arguments.count; ++product)
    operand.offsets.push_back(margin + product * operand.stride);
  if (entry_.form == Form::listed) {
    std::ranges::rotate(operand.offsets,
                        operand.offsets.begin() + seed % std::ssize(operand.offsets));
  }

  storage.numbers.assign(margin + arguments.count * operand.stride, is_output ? guard : unreadable);
  for (size_t product = 0; product < arguments.count; ++product) {
    const bool is_read = (is_output ? arguments.betas : arguments.alphas)[product] != 0.0;
    for (size_t i = 0; i < rows * cols; ++i) {
      seed = (seed * 75 + 74) % 65537;
      storage.numbers[place(operand, product, i / cols, i % cols)] =
          is_read ? Number(seed % 7 - 3, seed % 5 - 2) : unreadable;
    }
  }
  storage.numbers = as_stored(storage.numbers, entry_.element);
}

void Trial::upload(Operand& operand, Storage& storage) const {
  std::vector<std::byte> bytes = encoded(storage.numbers, entry_.element);
  cl_int status = CL_SUCCESS;
  storage.buffer.reset(clCreateBuffer(query<cl_context>(arguments.queue, CL_QUEUE_CONTEXT),
                                      CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), &status));
  require(status);
  operand.buffer = storage.buffer.get();
}

size_t Trial::place(const Operand& operand, size_t product, size_t row, size_t col) const {
  const size_t start = entry_.form == Form::listed ? operand.offsets[product]
                                                   : operand.offsets[0] + product * operand.stride;
  return start + (has_long_rows(operand, arguments.layout) ? row * operand.ld + col
                                                           : col * operand.ld + row);
}

Number Trial::read(const Operand& operand, size_t product, size_t row, size_t col) const {
  const Storage& input = operand.buffer == a_.buffer.get() ? a_ : b_;
  const Storage& storage = operand.buffer == c_.buffer.get() ? c_ : input;
  const Number number = storage.numbers.at(place(operand, product, row, col));
  return operand.transpose == Transpose::kConjugate ? std::conj(number) : number;
}

std::vector<Number> Trial::expected() const {
  const Arguments& x = arguments;
  std::vector<Number> numbers = c_.numbers;
  for (size_t product = 0; product < x.count; ++product) {
    const Number alpha = x.alphas[product], beta = x.betas[product];
    for (size_t i = 0; i < x.m * x.n; ++i) {
      const size_t row = i / x.n, col = i % x.n;
      Number sum = beta == 0.0 ? 0 : beta * read(x.c, product, row, col);
      for (size_t step = 0; step < x.k && alpha != 0.0; ++step)
        sum += alpha * read(x.a, product, row, step) * read(x.b, product, step, col);
      numbers.at(place(x.c, product, row, col)) = sum;
    }
  }
  return numbers;
}

std::string Trial::mistake(cl_command_queue reader) const {
  std::vector<std::byte> bytes = encoded(c_.numbers, entry_.element);
  require(clEnqueueReadBuffer(reader, c_.buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                              nullptr, nullptr));
  const std::vector<Number> found = decoded(bytes, entry_.element), wanted = expected();
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i]) continue;
    return entry_.name + " left " + text_of(found[i]) + " in element " + std::to_string(i) +
           ", not " + text_of(wanted[i]);
  }
  return "";
}

std::string Trial::run() const {
  if (const StatusCode status = call(); status != StatusCode::kSuccess)
    return entry_.name + " returned " + std::to_string(static_cast<int>(status));
  require(clFinish(arguments.queue));
  return mistake(arguments.queue);
}

} // namespace gemmsmith::test
