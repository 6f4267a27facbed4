// sdk FOLDER INVITATION: enrols a device, and greets Bob from it.

#include <iostream>

#include "sdk/cpp/device.h"

namespace {

smgate::Status greet(const char* folder, const char* invitation) {
  SMGATE_ASSIGN(auto device, smgate::sdk::Device::enrol(folder, invitation));
  SMGATE_TRY(device.send({.to = "bob", .body = "From the installed SDK"}));
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const smgate::Status greeted = greet(argv[1], argv[2]);
  if (!greeted) std::cerr << greeted.error().message << '\n';
  return greeted ? 0 : 1;
}
