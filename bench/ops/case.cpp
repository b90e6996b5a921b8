#include "case.hpp"

#include <stdexcept>
#include <utility>

namespace bench {
namespace {

std::map<std::string, Case>& registry() {
  static std::map<std::string, Case> cases;
  return cases;
}

}  // namespace

Registration::Registration(const std::string& name, Case prepare) {
  if (!registry().emplace(name, std::move(prepare)).second) {
    throw std::logic_error("two cases are named " + name);
  }
}

const std::map<std::string, Case>& registered_cases() { return registry(); }

const std::string& text_option(const ingot::TensorFile& inputs, const std::string& name) {
  const auto found = inputs.metadata().find(name);
  if (found == inputs.metadata().end()) {
    throw std::runtime_error("the inputs' metadata has no option " + name);
  }
  return found->second;
}

int integer_option(const ingot::TensorFile& inputs, const std::string& name) {
  return std::stoi(text_option(inputs, name));
}

float float_option(const ingot::TensorFile& inputs, const std::string& name) {
  return std::stof(text_option(inputs, name));
}

}  // namespace bench
