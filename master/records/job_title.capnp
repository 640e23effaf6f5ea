@0xd1f0c3a57be26c49;

# The twin of master/records/job_title.h. Nothing is written as these. Each has the first pointers of a stored struct,
# whose places never change, so it reads the same bytes.

using Cxx = import "/capnp/c++.capnp";

$Cxx.namespace("allot::schema");

# Of User and JobRequest.
struct TitleName {
  name @0 :Data;
}

# Of Job.
struct TitleOfJob {
  owner @0 :TitleName;
  submitHost @1 :Data;
  request @2 :TitleName;
}

# Of StoredJob.
struct JobTitle {
  job @0 :TitleOfJob;
}
