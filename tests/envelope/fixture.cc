#include "tests/envelope/fixture.h"

namespace smgate::envelope {

const engine::Engine& shared_engine() {
  static const engine::Engine engine = must(engine::Engine::create());
  return engine;
}

Device::Device(std::string_view user, std::string_view name) : address(make_address(user, name)) {}

v1::Header draft_header(v1::Suite suite) {
  v1::Header header;
  header.set_suite(suite);
  header.set_tenant("acme");
  *header.mutable_sender() = make_address("alice", "phone");
  header.set_signing_key_version(1);
  header.set_user("bob");
  header.set_message_id(random_bytes(MessageId::kSize));
  header.set_sent_at_ms(1'000);
  header.set_expires_at_ms(2'000);
  header.set_receipt_wanted(true);
  return header;
}

std::vector<Opened> open_all(const std::vector<Reading>& readings, decltype(open)& opener) {
  std::vector<Opened> results(readings.size());
  std::deque<v1::Header> headers;
  std::vector<OpenJob> jobs;
  for (size_t i = 0; i < readings.size(); ++i) {
    const Reading& reading = readings[i];
    Result<v1::Header> header = parse_header(reading.envelope.header());
    if (!header) {
      results[i].status = header.error();
      continue;
    }
    jobs.push_back({.envelope = &reading.envelope,
                    .header = &headers.emplace_back(*std::move(header)),
                    .signer = &reading.signer->signing.public_key,
                    .tenant = reading.tenant,
                    .reader = &reading.reader->address,
                    .key = &reading.reader->encryption.private_key,
                    .message = "left by an earlier use of the job",
                    .receipt = {{1}}});
  }
  opener(shared_engine(), jobs);
  auto job = jobs.begin();
  for (Opened& result : results) {
    if (!result.status) continue;
    result = {job->status, job->message, job->receipt};
    ++job;
  }
  return results;
}

::testing::AssertionResult refused(const Opened& opened, const Reason& reason) {
  if (!opened.status && (!opened.message.empty() || opened.receipt != ReceiptValue{})) {
    return ::testing::AssertionFailure() << "it failed, yet released something";
  }
  return failed_with(opened.status, reason);
}

SealJob EnvelopeTest::job_for(v1::Suite suite, ByteView message,
                              const std::vector<const Device*>& readers) {
  std::vector<Recipient>& recipients = recipients_.emplace_back();
  for (const Device* reader : readers) recipients.push_back(reader->recipient());
  return {draft_header(suite), message, &alice.signing, &alice.receipt_key, recipients};
}

v1::Envelope EnvelopeTest::sealed(SealJob job) const {
  seal(engine, {&job, 1});
  must(job.status);
  return job.envelope;
}

v1::Envelope EnvelopeTest::sealed(v1::Suite suite, std::string_view message) {
  return sealed(job_for(suite, message, {&bob}));
}

}  // namespace smgate::envelope
