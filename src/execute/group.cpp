#include "execute/group.hpp"

#include "execute/validate.hpp"

#include <bit>
#include <map>
#include <memory>

namespace gemmsmith::execute {
namespace {

using Kind = core::Batch::Kind;

/// What the products of one launch must have in common.
struct Likeness {
  std::array<std::uintptr_t, all_roles.size()> memories{};
  std::array<int, all_roles.size()> types{};
  std::array<int, 2> a_strides{}, b_strides{};
  std::array<Index, 2> bias_strides{};
  std::array<bool, 6> flags{};
  std::array<int, 3> sizes{};

  auto operator<=>(const Likeness&) const = default;
};

/// A launch has room for its largest product in the place of each, so sizes are within a factor of
/// two of each other. Below a tile's size they all cost the same.
int size_class(Index size) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(std::max<Index>(size, 16) - 1)));
}

/// Kernels may count on a stride of 0 or 1, and on its sign.
std::array<int, 2> stride_classes(const core::Layout& layout) {
  const auto class_of = [](Index stride) {
    return static_cast<int>(std::clamp<Index>(stride, -1, 2));
  };
  return {class_of(layout.row_stride), class_of(layout.col_stride)};
}

Likeness likeness_of(const Call& call) {
  const auto [m, n, k] = shape_of(call);
  const core::Layout &a = call.a.layout, &b = call.b.layout;
  Likeness likeness{
      .a_strides = stride_classes(a),
      .b_strides = stride_classes(b),
      .bias_strides = {call.bias.layout.row_stride, call.bias.layout.col_stride},
      .flags = {core::is_k_contiguous({.line_stride = a.row_stride, .k_stride = a.col_stride}),
                core::is_k_contiguous({.line_stride = b.col_stride, .k_stride = b.row_stride}),
                call.a.conjugate, call.b.conjugate, call.c_is_output, call.transposed},
      // A shallow product leaves no part of the launch idle, but only ends sooner.
      .sizes = {size_class(m), size_class(n), k == 0 ? 0 : (size_class(k) + 1) / 2}};
  for (std::size_t i = 0; i < all_roles.size(); ++i) {
    const Role role = all_roles[i];
    if (!uses(call, role)) continue;
    likeness.memories[i] = reinterpret_cast<std::uintptr_t>(operand_of(call, role).buffer);
    likeness.types[i] = static_cast<int>(element_type(call, role));
  }
  return likeness;
}

class Bucket {
 public:
  void add(const Call& call, Index number) {
    if (numbers_.empty()) first_ = call;
    numbers_.push_back(number);
    PerRole<Place>& places = places_->emplace_back();
    for (const Role role : all_roles) {
      const Operand& operand = operand_of(call, role);
      places[role] = {.host = operand.host, .layout = operand.layout};
      core::Layout moved = operand_of(first_, role).layout;
      moved.offset = operand.layout.offset;
      varies_ = varies_ || moved != operand.layout;
    }
  }

  Series series() && {
    const Kind kind = varies_ ? Kind::varied : Kind::listed;
    if (numbers_.size() > 1) first_.batch = {.kind = kind, .count = std::ssize(numbers_)};
    const auto place = [places = places_](Index index, Call& call) {
      for (const Role role : all_roles) {
        const Place& own = (*places)[static_cast<std::size_t>(index)][role];
        operand_of(call, role).host = own.host;
        operand_of(call, role).layout = own.layout;
      }
    };
    return {.call = first_, .place = place, .numbers = std::move(numbers_)};
  }

 private:
  struct Place {
    std::byte* host = nullptr;
    core::Layout layout;
  };

  Call first_;
  std::shared_ptr<std::vector<PerRole<Place>>> places_ =
      std::make_shared<std::vector<PerRole<Place>>>();
  std::vector<Index> numbers_;
  bool varies_ = false;
};

/// The matrices of a group, and the refusal of outputs that share elements with any of them.
class Memory {
 public:
  explicit Memory(const runtime::Queue& queue) : locator_(queue) {}

  void locate(Call& call, Index number) {
    const core::Footprint out = locate_output(call, locator_);
    outputs_.add(out, number, "C");
    for (const Role role : input_roles) {
      if (!uses(call, role)) continue;
      const core::Footprint input = locator_.locate(call, role);
      if (role == Role::c && is_same_matrix(input, out)) {
        call.c_is_output = true;
      } else {
        inputs_.add(input, number, name_of(call, role));
      }
    }
  }

  void refuse_overlaps() && {
    const std::size_t written = outputs_.matrices.size();
    std::vector<core::Footprint>& all = outputs_.matrices;
    all.insert(all.end(), inputs_.matrices.begin(), inputs_.matrices.end());
    const auto found = core::find_collision(all, written);
    if (!found) return;
    const auto [number, name] = found->other < written ? outputs_.owners[found->other]
                                                       : inputs_.owners[found->other - written];
    core::refuse("C in product {} shares elements with {} in product {}",
                 outputs_.owners[found->written].first, name, number);
  }

 private:
  struct List {
    std::vector<core::Footprint> matrices;
    std::vector<std::pair<Index, std::string_view>> owners;

    void add(const core::Footprint& matrix, Index number, std::string_view name) {
      matrices.push_back(matrix);
      owners.emplace_back(number, name);
    }
  };

  Locator locator_;
  List outputs_, inputs_;
};

} // namespace

std::vector<Series> series_of(const Group& group, const runtime::Queue& queue) {
  core::check_accuracy(group.common.accuracy);
  Memory memory(queue);
  // In the order of their first products, which does not depend on where buffers happen to lie.
  std::vector<Bucket> buckets;
  std::map<Likeness, std::size_t> bucket_of;
  for (Index number = 0; number < group.count; ++number) {
    try {
      Call call = group.product(number);
      normalise(call);
      if (core::is_empty(call.out.layout)) continue;
      memory.locate(call, number);
      if (changes_nothing(call)) continue;
      orient(call);
      const auto [known, is_new] = bucket_of.try_emplace(likeness_of(call), buckets.size());
      if (is_new) buckets.emplace_back();
      buckets[known->second].add(call, number);
    } catch (const Error& error) {
      core::fail(error.status(), "in product {}: {}", number, error.what());
    }
  }
  std::move(memory).refuse_overlaps();

  std::vector<Series> all;
  all.reserve(buckets.size());
  for (Bucket& bucket : buckets) all.push_back(std::move(bucket).series());
  return all;
}

} // namespace gemmsmith::execute
