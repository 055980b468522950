/// @file
/// The runner, its sessions and its calls.
///
/// ```c
/// sc_probe worker = sc_idle(sc_new_probe("worker"));
/// sc_call job = sc_start(worker);
/// sc_assume(sc_rests(worker));
/// sc_kill(job);
/// sc_expect(sc_ends(worker));
/// ```
#pragma once

#include "handles.h"
#include "shell.h"

/// How a command is sent. Any field may be left out.
typedef struct {
    runner_way_t way;           ///< How it is run, and how sc_stop ends it.
    const sc_session *session;  ///< By default, the usual session.
    const sc_folder *cwd;       ///< The folder to run in.
    const sc_variable *env;     ///< Variables for this call.
    size_t env_count;           ///< How many there are.
    bool tty;                   ///< Asks for a terminal.
    const uint64_t *timeout_ms; ///< A deadline other than the host's choice.
    bool without_timeout;       ///< Leaves the timeout out of the request.
    bool already_cancelled;     ///< Sends the call already cancelled.
    const sc_text *input;       ///< Gives the command this text and a line break as its stdin.
} sc_options;

/// A session in this folder. The runner is asked to open it when it is first used.
sc_session sc_open(sc_folder cwd, const sc_variable *env, size_t env_count);
/// The session that calls go to unless they name another. It is in the workspace.
sc_session sc_usual_session(void);
/// Sends a command. For a job it waits for the handle; otherwise it returns at once.
sc_call sc_launch(sc_command command, sc_options options);
/// Sends a command in this way. It takes fields of sc_options after the command, as do the next three.
#define sc_run_by(how, command, ...) sc_launch(SC_COMMAND(command), (sc_options){.way = (how), __VA_ARGS__})
/// Sends a command to run in the foreground, and returns at once.
#define sc_run(...) sc_run_by(RUNNER_WAY_FOREGROUND, __VA_ARGS__)
/// Starts a job.
#define sc_start(...) sc_run_by(RUNNER_WAY_JOB, __VA_ARGS__)
/// Sends a command, lets all its probes come to rest, and has the runner stop it.
#define sc_stopped(how, ...) sc_stop(sc_run_by(how, __VA_ARGS__))

#define SC_ASK(...) \
    SC_OUT(runner_answer_t, runner_ask(c.id, &(runner_request_t){.tag = RUNNER_REQUEST_##__VA_ARGS__}, &out))
#define SC_ASK_SESSION(name) SC_OUT(runner_answer_t, runner_ask_session(s.id, RUNNER_SESSION_REQUEST_##name, &out))
/// What the runner declares that it can do, and what it promises.
SC_API types_declarations_t sc_declared(void) SC_OUT(types_declarations_t, runner_declared(&out))
/// Counts the memory, descriptors, zombies and temp files of the runner's own processes.
SC_API runner_census_t sc_take_census(void) SC_OUT(runner_census_t, runner_take_census(&out))
/// Whether the runner declares this key of the adapter protocol as true.
SC_API bool sc_runner_declares(const char *key) { return figures_runner_declares(&SC_STRING(key)); }
/// A number that the host measures of the runner, such as `"zombies"`. wit/findings.wit lists the names.
SC_API uint64_t sc_runner_figure(const char *name) { return figures_of_runner(&SC_STRING(name)); }
/// Chooses how the runner is started. It must come before the first call.
SC_API void sc_use_preset(runner_preset_t preset) { runner_use_preset(preset); }
/// Ends the runner's own process, and says whether it exited in time.
SC_API bool sc_end_runner(runner_ending_t ending) { return runner_end_runner(ending); }
/// Makes the runner's temp folder unusable, or restores it.
SC_API void sc_break_temp(bool broken) { runner_break_temp(broken); }
/// Whether commands run in a container, a sandbox or another machine.
SC_API bool sc_is_elsewhere(void) { return sites_is_elsewhere(); }
/// Cuts the runner's connections to where its commands run, as a failing network would.
SC_API void sc_cut_connections(void) { sites_cut_connections(); }
/// Asks for the session's list of jobs.
SC_API runner_answer_t sc_list_jobs(sc_session s) SC_ASK_SESSION(LIST_JOBS)
/// Asks the runner to end all the session's jobs.
SC_API runner_answer_t sc_kill_all(sc_session s) SC_ASK_SESSION(KILL_ALL)
/// Asks the runner to close the session.
SC_API runner_answer_t sc_close(sc_session s) SC_ASK_SESSION(CLOSE)
/// A handle to a job that the runner never started.
SC_API sc_call sc_unknown_job(sc_session s) { return (sc_call){runner_unknown_job(s.id)}; }
/// Lets all its probes come to rest, and has the runner end it in the way that it was sent for.
SC_API sc_call sc_stop(sc_call c) { return runner_stop(c.id), c; }
/// Waits for its end, and gives the runner's last word on it.
SC_API runner_answer_t sc_finish(sc_call c) SC_OUT(runner_answer_t, runner_finish(c.id, &out))
/// Asks for the job's output and status.
SC_API runner_answer_t sc_read(sc_call c) SC_ASK(READ)
/// Asks the runner to end the job.
SC_API runner_answer_t sc_kill(sc_call c) SC_ASK(KILL)
/// Asks the runner to wait for the job, and waits for the reply.
SC_API runner_answer_t sc_wait(sc_call c) SC_ASK(WAIT)
/// Cancels the call.
SC_API runner_answer_t sc_cancel(sc_call c) SC_ASK(CANCEL)
/// Writes the text and a line break to the job.
SC_API runner_answer_t sc_write(sc_call c, sc_text line) SC_ASK(WRITE, .val.write = line.id)
/// Closes the job's input.
SC_API runner_answer_t sc_end_input(sc_call c) SC_ASK(END_INPUT)
/// Interrupts the job, as Ctrl-C does.
SC_API runner_answer_t sc_interrupt(sc_call c) SC_ASK(INTERRUPT)
/// Sends `wait`, and leaves the reply to be collected at the finish.
SC_API void sc_begin_wait(sc_call c) { runner_begin_wait(c.id); }
/// The reply, if it has come.
SC_API bool sc_peek(sc_call c, runner_answer_t *answer) { return runner_peek(c.id, answer); }
/// The job's status in the session's latest list, if it is there.
SC_API bool sc_listed(sc_call c, types_status_t *status) { return runner_listed(c.id, status); }
/// A number that the host measures of the result, such as `"nul-bytes"`. wit/findings.wit lists the names.
SC_API uint64_t sc_figure(sc_call c, const char *name) { return figures_of_call(c.id, &SC_STRING(name)); }
/// How much output there is, and what the reply says of a cut.
SC_API output_size_t sc_size(sc_call c, output_source_t in) SC_OUT(output_size_t, output_measure(c.id, in, &out))
/// How much of a flood is in the output.
SC_API output_remains_t sc_remains(sc_call c, sc_flood f, output_source_t in)
    SC_OUT(output_remains_t, output_remains_of(c.id, in, f.id, &out))
/// Where the text is in the output, each time that it is.
SC_API fixture_pack_list_u64_t sc_find(sc_call c, sc_text t, output_source_t in)
    SC_OUT(fixture_pack_list_u64_t, output_find(c.id, in, t.id, &out))
