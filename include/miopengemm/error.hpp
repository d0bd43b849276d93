// For programs that catch AMD's exception. This library never throws: check GemmStatus::success.

#ifndef MIOPENGEMM_ERROR_HPP
#define MIOPENGEMM_ERROR_HPP

#include <stdexcept>
#include <string>

namespace MIOpenGEMM {

class miog_error : public std::runtime_error {
  public:
    miog_error(const std::string& message) : std::runtime_error(message) {}
};

} // namespace MIOpenGEMM

#endif
