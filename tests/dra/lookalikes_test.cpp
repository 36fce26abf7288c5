#include "dra/lookalikes.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/text.h"
#include "dra/selectors.h"

namespace tranche::dra {
namespace {

constexpr cel::Features kShareFeatures{.consumableCapacity = true};

struct Reads {
  const char* expression;
  const char* names;
};

constexpr auto kSelectorReads = std::to_array<Reads>({
    {"device.driver == 'x.io' && device.allowMultipleAllocations", ""},
    {"device.attributes['x.io'].a == '1'", "a"},
    {"device.attributes['x.io']['a'] == device.attributes['y.io'].b", "a b"},
    {"device.capacity['x.io'].c.isGreaterThan(quantity('1'))", "c"},
    {"has(device.attributes['x.io'].a) || 'b' in device.attributes['x.io']", "a b"},
    {"device.attributes['x.io'].?a.orValue(1) == 1", "a"},
    {"cel.bind(x, device.attributes['x.io'], x.a == true && has(x.b))", "a b"},
    {"cel.bind(x, device, x).attributes['x.io'].a == 1", "a"},
    {"['1', '2'].exists(x, x == device.attributes['x.io'].b)", "b"},
    {"['a'].exists(x, device.attributes['x.io'][x] == 1)", "any"},
    {"['a'].exists(x, x in device.attributes['x.io'])", "any"},
    {"'y.io' in device.attributes", "any"},
    {"size(device.attributes['x.io']) == 2", "any"},
    {"device.attributes['x.io'].exists(x, x == 'b')", "any"},
    {"device.attributes['x.io'] == device.attributes['y.io']", "any"},
    {"[device.capacity['x.io']][0].c == quantity('1')", "any"},
    {"(device.driver == '' ? device.attributes['y.io'] : device.attributes['x.io']).a == 1", "any"},
});

cel::Selector selectorOf(const Reads& reads) {
  return cel::Selector::compile(reads.expression, kShareFeatures,
                                cel::Environment::kStoredExpressions)
      .value();
}

TEST(Lookalikes, KnowWhichNamesASelectorReads) {
  for (const Reads& reads : kSelectorReads) {
    const auto names = cel::namesRead(selectorOf(reads));
    EXPECT_EQ(names ? join(std::vector(names->begin(), names->end()), " ") : "any", reads.names)
        << reads.expression;
  }
}

TEST(Lookalikes, KnowWhichNamesASelectorOnlyComparesWithStrings) {
  constexpr auto kComparisons = std::to_array<Reads>({
      {"device.attributes['x.io'].a == '1' || '2' != device.attributes['y.io']['a']", "a=1,2"},
      {"has(device.attributes['x.io'].a) && device.attributes['x.io'].a in ['1', '2']", "a=1,2"},
      {"cel.bind(x, device.attributes['x.io'], x.?a.orValue('') == '1' && x.b == 1)", "a=1"},
      {"cel.bind(x, device.attributes['x.io'], x.a == '1' || x.a.startsWith('2'))", ""},
      {"cel.bind(x, device.attributes['x.io'], x.a == '1' || x.a == x.b)", ""},
      {"cel.bind(x, device.attributes['x.io'], x.a == '1' || size(x) == 2)", ""},
      {"device.attributes['x.io'].a in [1, 2]", ""},
      {"device.attributes['x.io'].a < '1'", ""},
  });
  for (const Reads& reads : kComparisons) {
    std::string found;
    for (const auto& [name, texts] : cel::namesOnlyCompared(selectorOf(reads))) {
      found += name + "=" + join(std::vector(texts.begin(), texts.end()), ",");
    }
    EXPECT_EQ(found, reads.names) << reads.expression;
  }
}

TEST(Lookalikes, RecallOnlyWhatTheSelectorWouldAnswer) {
  const std::array<api::DeviceAttribute, 7> values{true,
                                                   std::int64_t{1},
                                                   "1",
                                                   "2",
                                                   cel::VersionText{"1.0.0"},
                                                   cel::VersionText{"bad"},
                                                   std::vector<bool>{true}};
  std::mt19937 random(1);
  for (const Reads& reads : kSelectorReads) {
    const cel::Selector selector = selectorOf(reads);
    Lookalikes<std::string> lookalikes(selector);
    int evaluations = 0;
    for (int round = 0; round < 500; ++round) {
      const api::ResourceSlice slice{.driver = random() % 4 == 0 ? "y.io" : "x.io"};
      api::Device device{.attributes = {{"uuid", std::to_string(round)}},
                         .allowMultipleAllocations = random() % 4 == 0};
      for (const char* name : {"a", "x.io/b", "y.io/b"}) {
        if (random() % 3 == 0) device.attributes.emplace(name, values[random() % values.size()]);
      }
      if (random() % 2 == 0) device.capacity["c"].value = Quantity(1 + (round & 1));

      const Result<bool> match = selector.matches({factsOf({&slice, &device}), kShareFeatures});
      const std::string answer = !match ? match.error().message : *match ? "yes" : "no";
      const auto evaluate = [&]() -> const std::string& {
        ++evaluations;
        return answer;
      };
      ASSERT_EQ(lookalikes.recallOr({&slice, &device}, evaluate), answer) << reads.expression;
    }
    EXPECT_EQ(evaluations == 500, std::string_view(reads.names) == "any") << reads.expression;
  }
}

TEST(Lookalikes, KnowWhichSelectorsCanTellLikeDevicesApart) {
  const std::vector<std::pair<std::string, bool>> rows{
      {"device.driver == 'x' && device.attributes['d'].type == 'gpu'", false},
      {"device.capacity['d'].memory.compareTo(quantity('1Gi')) > 0", false},
      {"has(device.attributes['d'].profile)", false},
      {"device.attributes['d'].uuid == 'x'", true},
      {"device.attributes['d'].?parentUUID.orValue('') == 'x'", true},
      {"device.attributes['resource.kubernetes.io'].pciBusID == 'x'", true},
      {"cel.bind(g, device.attributes['d'], g.uuid == 'x')", true},
      {"cel.bind(d, device, d.attributes['d'].uuid == 'x')", true},
      {"device.attributes['d'].exists(k, device.attributes['d'][k] == 'x')", true},
  };
  for (const auto& row : rows) {
    const auto selector =
        cel::Selector::compile(row.first, {}, cel::Environment::kStoredExpressions);
    EXPECT_EQ(mayTellApart(selector.value()), row.second) << row.first;
  }
}

TEST(Lookalikes, DifferInAnythingButIdentity) {
  const api::ResourceSlice slice{.driver = "x.io"};
  const auto lookAfter = [&](auto change) {
    api::Device device{.attributes = {{"uuid", "GPU-1"}, {"model", "a"}},
                       .capacity = {{"memory", {Quantity(8), api::CapacityRequestPolicy()}}}};
    change(device);
    std::string look;
    describeLook({&slice, &device}, nullptr, look);
    return look;
  };
  const std::string plain = lookAfter([](api::Device&) {});
  EXPECT_EQ(plain, lookAfter([](api::Device& each) { each.attributes["uuid"] = "GPU-22"; }));
  EXPECT_NE(plain, lookAfter([](api::Device& each) { each.attributes.erase("uuid"); }));
  EXPECT_NE(plain, lookAfter([](api::Device& each) { each.attributes["model"] = "b"; }));
  EXPECT_NE(plain, lookAfter([](api::Device& each) {
              each.capacity["memory"].requestPolicy->validValues = {Quantity(4)};
            }));
}

}  // namespace
}  // namespace tranche::dra
