// host.cc - a program on the real libtensorflow that does what its arguments say, in order:
//     host run:5 chdir:/ fork run:2
// It starts far sooner than Python does, so each test can have a process of its own.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

// The library exports these, but its package lacks their headers.
extern "C" {
void *TF_NewOpDefinitionBuilder(const char *op);
void TF_OpDefinitionBuilderSetIsStateful(void *definition, bool stateful);
void TF_RegisterOpDefinition(void *definition, TF_Status *status);
void *TF_NewKernelBuilder(const char *op, const char *device, void *(*create)(void *),
                          void (*compute)(void *, void *), void (*destroy)(void *));
void TF_RegisterKernelBuilder(const char *name, void *kernel, TF_Status *status);
}

namespace
{

char **rest; // the arguments that are still to be done
const char *program;
std::atomic<bool> stopping;
std::vector<std::thread> *background = new std::vector<std::thread>;

void require(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "host: %s\n", what);
		_exit(99);
	}
}

// One op, a Neg, for each run. Every op runs on the calling thread.
struct Model {
	TF_Session *session;
	TF_Output input, output;

	Model()
	{
		static const char inline_config[] =
			"\x10\x01\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
		TF_SessionOptions *options = TF_NewSessionOptions();
		TF_Status *status = TF_NewStatus();
		TF_Graph *graph = TF_NewGraph();
		TF_OperationDescription *op = TF_NewOperation(graph, "Placeholder", "x");

		TF_SetAttrType(op, "dtype", TF_FLOAT);
		input = { TF_FinishOperation(op, status), 0 };
		op = TF_NewOperation(graph, "Neg", "negate");
		TF_AddInput(op, input);
		output = { TF_FinishOperation(op, status), 0 };
		TF_SetConfig(options, inline_config, sizeof(inline_config) - 1, status);
		session = TF_NewSession(graph, options, status);
		require(TF_GetCode(status) == TF_OK, TF_Message(status));
	}
};

float run_once(float value)
{
	static const Model *model = new Model;
	TF_Tensor *in = TF_AllocateTensor(TF_FLOAT, nullptr, 0, sizeof(value)), *out;
	TF_Status *status = TF_NewStatus();

	*static_cast<float *>(TF_TensorData(in)) = value;
	TF_SessionRun(model->session, nullptr, &model->input, &in, 1, &model->output, &out, 1,
	              nullptr, 0, nullptr, status);
	require(TF_GetCode(status) == TF_OK, TF_Message(status));
	value = *static_cast<float *>(TF_TensorData(out));
	TF_DeleteTensor(in);
	TF_DeleteTensor(out);
	TF_DeleteStatus(status);
	return value;
}

void run(const char *count)
{
	double sum = 0;

	for (int i = 0; i < atoi(count); i++)
		sum += run_once(i);
	printf("sum %.0f\n", sum);
}

void run_in_background(const char *threads)
{
	run_once(0);
	for (int i = 0; i < atoi(threads); i++)
		background->emplace_back([] {
			while (!stopping) {
				run_once(1);
				usleep(1000);
			}
		});
}

void join_background(const char *)
{
	stopping = true;
	for (std::thread &thread : *background)
		thread.join();
}

// Runs `body` as the kernel of an eager op named Custom, beneath all of the hooks.
void run_as_op(void (*body)())
{
	static void (*current)();
	static TF_Status *status = TF_NewStatus();
	static TFE_Context *context;
	int outputs = 0;

	if (!context) {
		void *definition = TF_NewOpDefinitionBuilder("Custom");
		auto compute = [](void *, void *) { current(); };

		TF_OpDefinitionBuilderSetIsStateful(definition, true);
		TF_RegisterOpDefinition(definition, status);
		TF_RegisterKernelBuilder(
			"Custom", TF_NewKernelBuilder("Custom", "CPU", nullptr, compute, nullptr),
			status);
		context = TFE_NewContext(TFE_NewContextOptions(), status);
	}
	current = body;
	TFE_Execute(TFE_NewOp(context, "Custom", status), nullptr, &outputs, status);
	require(TF_GetCode(status) == TF_OK, TF_Message(status));
}

void wait_for_line(const char *)
{
	const char *prompt = "waiting\n";
	char letter;

	// The signal that this invites must not find stdio in mid-flush.
	fflush(stdout);
	require(write(STDOUT_FILENO, prompt, strlen(prompt)) > 0, "cannot write");
	while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n')
		continue;
}

void throw_in_op(const char *)
{
	try {
		run_as_op([] { throw std::runtime_error("thrown in a kernel"); });
	} catch (const std::runtime_error &error) {
		printf("caught %s\n", error.what());
	}
}

void cancel_in_op(const char *)
{
	auto body = [](void *) -> void * {
		run_as_op([] {
			pthread_cancel(pthread_self());
			pthread_testcancel();
		});
		return nullptr;
	};
	pthread_t thread;
	void *result;

	pthread_create(&thread, nullptr, body, nullptr);
	pthread_join(thread, &result);
	puts(result == PTHREAD_CANCELED ? "cancelled" : "not cancelled");
}

// The program's own libunwind must get from inside a kernel back out to main().
void unwind_in_op(const char *)
{
	run_as_op([] {
		void *library = dlopen("libunwind.so.8", RTLD_NOW);
		auto unwind = (int (*)(void **, int))dlsym(library, "unw_backtrace");
		void *frames[128];
		bool reached = false;
		Dl_info frame;

		require(library && unwind, "no libunwind");
		for (int i = unwind(frames, 128); i--;)
			reached |= dladdr(frames[i], &frame) && frame.dli_sname &&
			           !strcmp(frame.dli_sname, "main");
		puts(reached ? "unwound to main" : "unwinding stopped short");
	});
}

void pass_errno(const char *)
{
	static int seen;

	for (int i = 0; i < 2; i++)
		run_as_op([] {
			seen = errno;
			errno = EDOM;
		});
	printf("errno %d after the op\n", errno);
	errno = ERANGE;
	run_as_op([] { seen = errno; });
	printf("errno %d inside the op\n", seen);
}

void run_on_short_threads(const char *count)
{
	pthread_attr_t tiny;

	run_once(0);
	pthread_attr_init(&tiny);
	require(!pthread_attr_setstacksize(&tiny, 48 * 1024), "no such stack");
	for (int i = 0; i < atoi(count); i++) {
		auto body = [](void *) -> void * { return run_once(1), nullptr; };
		pthread_t thread;

		require(!pthread_create(&thread, &tiny, body, nullptr), "no thread");
		pthread_join(thread, nullptr);
	}
}

void fork_often(const char *count)
{
	for (int i = 0; i < atoi(count); i++) {
		pid_t child = fork();
		int status;

		if (!child && i % 50 == 0)
			execl("/bin/true", "true", nullptr);
		if (!child)
			_exit(!dlsym(RTLD_DEFAULT, "malloc"));
		require(waitpid(child, &status, 0) == child && !status, "a child failed");
	}
}

// The child does the arguments up to "parent", and the parent those after it.
void fork_child(const char *)
{
	char **parent = rest;

	while (*parent && strcmp(*parent, "parent"))
		parent++;
	fflush(stdout);
	if (fork())
		rest = *parent ? parent + 1 : parent;
	else
		*parent = nullptr;
}

void reuse_descriptors(const char *path)
{
	for (int fd = 3; fd < 65536; fd++)
		close(fd);
	for (int fd = 3; fd < 64; fd++)
		require(open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) >= 0, "cannot open");
}

void poll_undisturbed(const char *milliseconds)
{
	require(poll(nullptr, 0, atoi(milliseconds)) == 0, "poll was interrupted");
}

// A signal that the program blocks in its own threads must wait for it, and not go to one of ours.
void await_blocked_signal(const char *)
{
	sigset_t wanted;
	int got;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
	kill(getpid(), SIGUSR1);
	usleep(100000);
	sigwait(&wanted, &got);
	printf("got signal %d\n", got);
}

void exit_on(const char *number)
{
	signal(atoi(number), [](int got) {
		printf("handled signal %d\n", got);
		exit(7);
	});
}

void exec_rest(const char *)
{
	fflush(stdout);
	rest[-1] = const_cast<char *>(program);
	execv(program, rest - 1);
}

void print_library(const char *name)
{
	Dl_info symbol;

	require(dladdr(dlsym(RTLD_DEFAULT, name), &symbol), "no such symbol");
	printf("%s is in %s\n", name, symbol.dli_fname);
}

void forbid_descriptors(const char *)
{
	const struct rlimit three = { 3, 3 };

	setrlimit(RLIMIT_NOFILE, &three);
}

// Leaves only `room` kilobytes of address space.
void limit_memory(const char *room)
{
	FILE *sizes = fopen("/proc/self/statm", "r");
	struct rlimit limit;

	require(fscanf(sizes, "%lu", &limit.rlim_cur) == 1, "no statm");
	fclose(sizes);
	limit.rlim_max = limit.rlim_cur = limit.rlim_cur * 4096 + atoi(room) * 1024L;
	setrlimit(RLIMIT_AS, &limit);
}

const std::map<std::string, void (*)(const char *)> verbs = {
	{ "run", run },
	{ "background", run_in_background },
	{ "join", join_background },
	{ "threads", run_on_short_threads },
	{ "throw", throw_in_op },
	{ "cancel", cancel_in_op },
	{ "unwind", unwind_in_op },
	{ "errno", pass_errno },
	{ "wait", wait_for_line },
	{ "hang", [](const char *) { run_as_op([] { wait_for_line(""); }); } },
	{ "sleep", poll_undisturbed },
	{ "sigwait", await_blocked_signal },
	{ "exit-on", exit_on },
	{ "ignore", [](const char *number) { signal(atoi(number), SIG_IGN); } },
	{ "raise", [](const char *number) { fflush(stdout), raise(atoi(number)); } },
	{ "fork", fork_child },
	{ "forks", fork_often },
	{ "reap",
	  [](const char *) {
		  while (wait(nullptr) > 0)
			  continue;
	  } },
	{ "exec", exec_rest },
	{ "daemon", [](const char *) { require(!daemon(0, 0), "no daemon"); } },
	{ "exit", [](const char *status) { exit(atoi(status)); } },
	{ "_exit", [](const char *status) { fflush(stdout), _exit(atoi(status)); } },
	{ "pthread_exit", [](const char *) { pthread_exit(nullptr); } },
	{ "chdir", [](const char *folder) { require(!chdir(folder), "no such folder"); } },
	{ "putenv", [](const char *setting) { putenv(strdup(setting)); } },
	{ "reuse", reuse_descriptors },
	{ "which", print_library },
	{ "no-descriptors", forbid_descriptors },
	{ "no-memory", limit_memory },
};

} // namespace

extern "C" void host_run_early()
{
	run("3");
}

int main(int, char **argv)
{
	program = argv[0];
	for (rest = argv + 1; *rest;) {
		const char *word = *rest++;
		const char *colon = strchrnul(word, ':');

		verbs.at(std::string(word, colon))(*colon ? colon + 1 : "");
	}
}
