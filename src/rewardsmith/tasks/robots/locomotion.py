"""Walk, run, jump and crawl."""

import numpy as np

from rewardsmith.core.transition import Tree
from rewardsmith.rewards.signals import Quantity, Scope
from rewardsmith.tasks.robots.robot import SUCCESS, Body, Robot, arrays, mean_of, observed

STANDING_HEIGHT, UPRIGHT_HEIGHT, UPRIGHT_COSINE = 1.3, 1.0, 0.7
JUMP_HEIGHT, LANDING_STEPS = 0.3, 25
CRAWL_HEIGHT, CRAWL_SPEED = 0.4, 1.0


def _pace(at: Scope, target: float) -> Tree:
    # Going backward counts against, or rocking on the spot would score.
    return (at["forward_speed"] / target).clip(-1, 1)


def _walker(verb: str, envpool_id: str, speed: float, steps: int) -> Robot:
    def progress(at: Scope) -> Tree:
        posture = (at["torso_height"] / STANDING_HEIGHT).clip(0, 1) * (3 + at["torso_upright"]) / 4
        return posture * (2 + _pace(at, speed)) / 3

    return Robot(
        description=(
            f"A two-legged robot in a vertical plane must {verb} forward, upright, at {speed:g} m/s or faster. "
            "It starts just above the floor in a random pose, often upside down, so it usually has to get up first. "
            f"When it stands straight, its torso's centre is {STANDING_HEIGHT} m high. The 6 actions, from -1 to 1, "
            "are torques at the hip, knee and ankle of the right leg and then of the left. A step lasts 0.025 s. "
            "Falling does not end the episode."
        ),
        body=Body(envpool_id, "mujoco/assets_dmc/walker.xml", observations=24, actions=6, camera=0),
        signals={
            "torso_height": observed("the height of the torso's centre, in m", 14),
            "torso_upright": observed("the cosine of the torso's tilt: 1 upright, 0 level, -1 upside down", 0),
            "forward_speed": observed("the torso's forward speed, in m/s", 16),
            "vertical_speed": observed("the torso's upward speed, in m/s", 15),
            "pitch_speed": observed("how fast the torso tips forward, in rad/s", 17),
            "limb_upright": observed(
                "the cosine of the tilt of the right thigh, shin and foot, then the left: 1 as when standing",
                slice(2, 14, 2),
            ),
            "joint_speeds": observed("the joints' speeds in the order of the actions, in rad/s", slice(18, 24)),
            "is_upright": Quantity(
                f"whether torso_height is at least {UPRIGHT_HEIGHT} and torso_upright at least {UPRIGHT_COSINE}",
                lambda at: (at["torso_height"] >= UPRIGHT_HEIGHT) & (at["torso_upright"] >= UPRIGHT_COSINE),
            ),
            SUCCESS: Quantity(
                f"whether it is upright and forward_speed is at least {speed:g}",
                lambda at: at["is_upright"] & (at["forward_speed"] >= speed),
            ),
        },
        score=mean_of(
            f"forward speed as a share of {speed:g} m/s, from -1 to 1, and 0 unless the robot is upright",
            lambda at: _pace(at, speed) * at["is_upright"],
        ),
        progress=mean_of("how tall and straight the robot stands, and how fast it moves forward", progress),
        episode_length=250,
        steps=steps,
    )


# The ends of the hopper's capsules, from its MuJoCo file. A row gives the way from the torso's origin: how far up
# the torso, pelvis, thigh, calf and foot, then how far forward along the torso and the foot, then the radius.
HOPPER_ENDS = np.array(
    [
        [0.2, 0, 0, 0, 0, 0, 0, 0.0653],
        [0.13, 0, 0, 0, 0, 0.08, 0, 0.03],
        [0.14, 0, 0, 0, 0, 0.15, 0, 0.03],
        [-0.05, 0, 0, 0, 0, 0, 0, 0.0653],
        [-0.05, -0.15, 0, 0, 0, 0, 0, 0.065],
        [-0.05, -0.2, 0, 0, 0, 0, 0, 0.04],
        [-0.05, -0.2, -0.33, 0, 0, 0, 0, 0.04],
        [-0.05, -0.2, -0.33, -0.32, 0, 0, -0.08, 0.04],
        [-0.05, -0.2, -0.33, -0.32, 0, 0, 0.17, 0.04],
    ],
    np.float32,
)


def _clearance(at: Scope) -> Tree:
    xp, tilts = arrays(at), at["obs"][..., None, 1:6].cumsum(-1)
    up = (xp.cos(tilts) * HOPPER_ENDS[:, :5]).sum(-1)
    forward = (xp.sin(tilts[..., ::4]) * HOPPER_ENDS[:, 5:7]).sum(-1)
    return xp.maximum(at["torso_height"] + (up - forward - HOPPER_ENDS[:, 7]).min(-1), 0)


def _jumped(at: Scope) -> Tree:
    return (at["jump_height"] / JUMP_HEIGHT).clip(0, 1)


JUMP_EXPERT = f"""\
def reward(jump_height, torso_height):
    # The score itself, and a little for height beyond it and for a raised body, from which jumps start.
    jump = min(jump_height / {JUMP_HEIGHT}, 1.0)
    beyond = 0.3 * min(jump_height / {2 * JUMP_HEIGHT}, 1.0)
    raised = 0.3 * min(torso_height, 1.3)
    return jump + beyond + raised, {{"jump": jump, "beyond": beyond, "raised": raised}}
"""

JUMP = Robot(
    description=(
        f"A one-legged robot in a vertical plane must jump again and again, so that its whole body is {JUMP_HEIGHT} m "
        "or more above the floor for as much of the time as it can. Any posture will do, and it need not travel. It "
        "is dropped in a random pose and usually lands lying down. When it stands straight, its torso is 0.94 m high. "
        "The 4 actions, from -1 to 1, are torques at the waist, hip, knee and ankle. A step lasts 0.02 s. Falling "
        "does not end the episode."
    ),
    body=Body("HopperHop-v1", "mujoco/assets_dmc/hopper.xml", observations=15, actions=4, camera=0),
    signals={
        "torso_height": Quantity("the height of the torso, in m", lambda at: at["obs"][..., 0] + 1),
        "torso_upright": Quantity(
            "the cosine of the torso's tilt: 1 upright, 0 level, -1 upside down",
            lambda at: arrays(at).cos(at["obs"][..., 1]),
        ),
        "clearance": Quantity("the height of the robot's lowest point, in m: 0 while it touches the floor", _clearance),
        "jump_height": Quantity(
            f"clearance, but 0 in the first {LANDING_STEPS} steps, in which the robot falls from where it was dropped",
            lambda at: at["clearance"] * (at["step_count"] > LANDING_STEPS),
        ),
        "forward_speed": observed("the torso's forward speed, in m/s", 6),
        "vertical_speed": observed("the torso's upward speed, in m/s", 7),
        "pitch_speed": observed("how fast the torso tips forward, in rad/s", 8),
        "joint_angles": observed("the angles of waist, hip, knee and ankle, in rad: 0 is straight", slice(2, 6)),
        "joint_speeds": observed("the speeds of those joints, in rad/s", slice(9, 13)),
        "foot_contact": observed("log(1 + force in N) on the toe and on the heel", slice(13, 15)),
        SUCCESS: Quantity(
            f"whether jump_height is at least {JUMP_HEIGHT}", lambda at: at["jump_height"] >= JUMP_HEIGHT
        ),
    },
    score=mean_of(f"jump_height as a share of {JUMP_HEIGHT} m, at most 1", _jumped),
    progress=mean_of(
        "how high the robot jumps, and how high it holds its torso",
        lambda at: 0.75 * _jumped(at) + 0.25 * at["torso_height"].clip(0, 1),
    ),
    episode_length=250,
    steps=300_000,
    expert=JUMP_EXPERT,
)

CRAWL_EXPERT = f"""\
def reward(forward_speed, torso_height, torso_upright, is_low, action):
    # The score itself, with slopes that lead to it from standing tall and from standing still.
    pace = np.clip(forward_speed / {CRAWL_SPEED}, -1.0, 1.0)
    crawl = pace * (1.0 if is_low else 0.3)
    tall = -2.0 * max(torso_height - {CRAWL_HEIGHT - 0.04:.2f}, 0.0)
    tilt = 0.5 * (torso_upright - 1.0)
    effort = -0.1 * np.sum(action**2)
    return crawl + tall + tilt + effort, {{"crawl": crawl, "tall": tall, "tilt": tilt, "effort": effort}}
"""

CRAWL = Robot(
    description=(
        f"A four-legged robot must crawl along the x axis at {CRAWL_SPEED:g} m/s or faster, the right way up, with its "
        f"torso's centre at most {CRAWL_HEIGHT} m high. The torso is a ball of radius 0.25 m, which starts 0.75 m "
        "high. The 8 actions, from -1 to 1, are torques at the hip and the ankle of each leg. They are strong enough "
        "to throw the robot into the air. A step lasts 0.05 s. Turning over does not end the episode."
    ),
    body=Body(
        "Ant-v5",
        "mujoco/assets_gym/ant_envpool.xml",
        observations=27,
        actions=8,
        options={"terminate_when_unhealthy": False, "use_contact_force": False},
    ),
    signals={
        "torso_height": observed("the height of the torso's centre, in m", 0),
        "torso_upright": Quantity(
            "the cosine of the torso's tilt: 1 the right way up, -1 on its back",
            lambda at: 1 - 2 * (at["obs"][..., 2:4] ** 2).sum(-1),
        ),
        "forward_speed": observed("the torso's speed along x, in m/s", 13),
        "sideways_speed": observed("the torso's speed along y, in m/s", 14),
        "vertical_speed": observed("the torso's upward speed, in m/s", 15),
        "spin": observed("the torso's angular velocity about its own three axes, in rad/s", slice(16, 19)),
        "joint_angles": observed("the angles of the hip and the ankle of each leg, in rad", slice(5, 13)),
        "joint_speeds": observed("the speeds of those joints, in rad/s", slice(19, 27)),
        "is_low": Quantity(
            f"whether torso_height is at most {CRAWL_HEIGHT} and torso_upright at least {UPRIGHT_COSINE}",
            lambda at: (at["torso_height"] <= CRAWL_HEIGHT) & (at["torso_upright"] >= UPRIGHT_COSINE),
        ),
        SUCCESS: Quantity(
            f"whether it is low and forward_speed is at least {CRAWL_SPEED:g}",
            lambda at: at["is_low"] & (at["forward_speed"] >= CRAWL_SPEED),
        ),
    },
    score=mean_of(
        f"forward speed as a share of {CRAWL_SPEED:g} m/s, from -1 to 1, and 0 unless the robot is low",
        lambda at: _pace(at, CRAWL_SPEED) * at["is_low"],
    ),
    progress=mean_of(
        "how low and level the robot keeps, and how fast it moves forward",
        lambda at: (
            (CRAWL_HEIGHT / at["torso_height"]).clip(0, 1)
            * (1 + at["torso_upright"])
            * (2 + _pace(at, CRAWL_SPEED))
            / 6
        ),
    ),
    episode_length=200,
    steps=1_000_000,
    expert=CRAWL_EXPERT,
)

ROBOTS = {
    "walk": _walker("walk", "WalkerWalk-v1", speed=1.0, steps=300_000),
    "run": _walker("run", "WalkerRun-v1", speed=8.0, steps=2_000_000),
    "jump": JUMP,
    "crawl": CRAWL,
}
