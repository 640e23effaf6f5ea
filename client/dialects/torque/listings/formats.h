#pragma once

#include <memory>
#include <string_view>

#include "client/dialects/posix_batch.h"
#include "client/dialects/torque/listings/job_attributes.h"

namespace allot::torque {

// Prints qstat's entries as they come. With none, only JSON prints anything.
class JobFormat {
 public:
  virtual ~JobFormat() = default;

  virtual void add(const Entry& entry) = 0;
  virtual void finish() {}
};

// What the wide format adds to each job.
struct Extras {
  bool nodes = false;
  bool comment = false;
  bool on_one_line = false;
};

std::unique_ptr<JobFormat> brief_format();
std::unique_ptr<JobFormat> wide_format(Extras extras);
std::unique_ptr<JobFormat> full_format();
std::unique_ptr<JobFormat> xml_format();
std::unique_ptr<JobFormat> json_format();

// A heading, indented "name = value" lines and a blank one: how every object is shown in full.
void print_in_full(std::string_view heading, const posix_batch::Fields& fields, std::string_view indent = "    ");

}  // namespace allot::torque
