#pragma once

#include "casters.hpp"

namespace ingot::python {

/// Takes a bool, a 32-bit integer or a `DType`.
TemplateArgument to_template_argument(const std::string& name, nb::handle value);

}  // namespace ingot::python
