"""`tf.train`: optimizers, schedules, checkpoints and monitored sessions."""

from ._src.base.namespaces import publish as _publish
from ._src.data.text.contents import match_filenames_once as match_filenames_once
from ._src.formats import examples as _examples, protos as _protos
from ._src.formats.checkpoints.prefixes import (
    NewCheckpointReader as NewCheckpointReader,
    checkpoint_exists as checkpoint_exists,
    remove_checkpoint as remove_checkpoint,
)
from ._src.formats.checkpoints.saver import Saver as Saver, import_meta_graph as import_meta_graph
from ._src.formats.checkpoints.state import (
    get_checkpoint_state as get_checkpoint_state,
    latest_checkpoint as latest_checkpoint,
    list_variables as list_variables,
    load_checkpoint as load_checkpoint,
    load_variable as load_variable,
    update_checkpoint_state as update_checkpoint_state,
)
from ._src.formats.checkpoints.warm_start import init_from_checkpoint as init_from_checkpoint
from ._src.formats.graphs.meta import export_meta_graph as export_meta_graph
from ._src.formats.graphs.storing import read_graph as read_graph, write_graph as write_graph
from ._src.formats.summaries.events import summary_iterator as summary_iterator
from ._src.training.batching import (
    batch as batch,
    batch_join as batch_join,
    maybe_batch as maybe_batch,
    maybe_batch_join as maybe_batch_join,
    maybe_shuffle_batch as maybe_shuffle_batch,
    maybe_shuffle_batch_join as maybe_shuffle_batch_join,
    shuffle_batch as shuffle_batch,
    shuffle_batch_join as shuffle_batch_join,
)
from ._src.training.coordination import Coordinator as Coordinator, LooperThread as LooperThread
from ._src.training.hooks import (
    FeedFnHook as FeedFnHook,
    FinalOpsHook as FinalOpsHook,
    LoggingTensorHook as LoggingTensorHook,
    NanLossDuringTrainingError as NanLossDuringTrainingError,
    NanTensorHook as NanTensorHook,
    SecondOrStepTimer as SecondOrStepTimer,
    SessionRunArgs as SessionRunArgs,
    SessionRunContext as SessionRunContext,
    SessionRunHook as SessionRunHook,
    SessionRunValues as SessionRunValues,
    StopAtStepHook as StopAtStepHook,
)
from ._src.training.monitored import (
    ChiefSessionCreator as ChiefSessionCreator,
    MonitoredSession as MonitoredSession,
    MonitoredTrainingSession as MonitoredTrainingSession,
    Scaffold as Scaffold,
    SessionCreator as SessionCreator,
    SingularMonitoredSession as SingularMonitoredSession,
)
from ._src.training.moving_averages import (
    ExponentialMovingAverage as ExponentialMovingAverage,
    assign_moving_average as assign_moving_average,
)
from ._src.training.optimizer import Optimizer as Optimizer
from ._src.training.optimizers import (
    AdadeltaOptimizer as AdadeltaOptimizer,
    AdagradOptimizer as AdagradOptimizer,
    AdamOptimizer as AdamOptimizer,
    GradientDescentOptimizer as GradientDescentOptimizer,
    MomentumOptimizer as MomentumOptimizer,
    RMSPropOptimizer as RMSPropOptimizer,
)
from ._src.training.optimizers_for_sparsity import (
    FtrlOptimizer as FtrlOptimizer,
    ProximalAdagradOptimizer as ProximalAdagradOptimizer,
    ProximalGradientDescentOptimizer as ProximalGradientDescentOptimizer,
)
from ._src.training.preparation import SessionManager as SessionManager
from ._src.training.producers import (
    input_producer as input_producer,
    limit_epochs as limit_epochs,
    range_input_producer as range_input_producer,
    slice_input_producer as slice_input_producer,
    string_input_producer as string_input_producer,
)
from ._src.training.queues import (
    QueueRunner as QueueRunner,
    add_queue_runner as add_queue_runner,
    queue_runner as queue_runner,
    start_queue_runners as start_queue_runners,
)
from ._src.training.recording import (
    CheckpointSaverHook as CheckpointSaverHook,
    StepCounterHook as StepCounterHook,
    SummarySaverHook as SummarySaverHook,
)
from ._src.training.schedules import (
    cosine_decay as cosine_decay,
    cosine_decay_restarts as cosine_decay_restarts,
    exponential_decay as exponential_decay,
    inverse_time_decay as inverse_time_decay,
    linear_cosine_decay as linear_cosine_decay,
    natural_exp_decay as natural_exp_decay,
    piecewise_constant as piecewise_constant,
    piecewise_constant_decay as piecewise_constant_decay,
    polynomial_decay as polynomial_decay,
)
from ._src.training.soap import SOAPOptimizer as SOAPOptimizer
from ._src.training.steps import (
    assert_global_step as assert_global_step,
    create_global_step as create_global_step,
    get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step,
    global_step as global_step,
)
from ._src.training.supervisor import Supervisor as Supervisor

__getattr__ = _protos.offering(__name__, *_examples.NAMES, "CheckpointState", "SaverDef")
_publish(__name__)
