// The methods that the scheduler can run.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

// The built-in methods, followed by those of each MethodRegistration.
std::vector<const MethodDescriptor*> list_methods();
// Returns "auto" and the distinct names of those methods.
std::vector<std::string> list_method_names();

// Adds a method to the registry during its lifetime. `descriptor` must outlive every run that uses it.
class MethodRegistration {
 public:
  explicit MethodRegistration(const MethodDescriptor& descriptor);
  MethodRegistration(const MethodRegistration&) = delete;
  MethodRegistration& operator=(const MethodRegistration&) = delete;
  ~MethodRegistration();

 private:
  const MethodDescriptor* descriptor_;
};

}  // namespace orthant
