//! Owners, and an access list that lets in this user and the system alone.

use std::path::Path;
use std::{io, ptr};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, owned, wide};

pub struct Private(pub SECURITY_ATTRIBUTES);

impl Private {
    pub fn new() -> io::Result<Self> {
        // Protected from what a parent folder allows, and passed on to files and folders.
        let text = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user_sid()?));
        let mut descriptor = ptr::null_mut();
        // SAFETY: the text outlives the call, and `drop` frees what that allocates.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                &mut 0,
            )
        })?;
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        Ok(Self(SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 }))
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for us, and this is its last use.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

/// Whether this user, the administrators or the system own a file.
pub fn is_own_or_the_systems(path: &Path) -> io::Result<bool> {
    const ADMINISTRATORS: &str = "S-1-5-32-544";
    const SYSTEM: &str = "S-1-5-18";
    let (mut owner, mut descriptor) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the name outlives the call. The owner lies within the descriptor, which is freed after its last use.
    let owner = unsafe {
        let (name, none) = (wide(path), ptr::null_mut());
        match GetNamedSecurityInfoW(
            name.as_ptr(),
            SE_FILE_OBJECT,
            OWNER_SECURITY_INFORMATION,
            &mut owner,
            ptr::null_mut(),
            none,
            none,
            &mut descriptor,
        ) {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code.cast_signed())),
        }
        let text = text_of(owner);
        LocalFree(descriptor);
        text?
    };
    Ok([ADMINISTRATORS, SYSTEM, &user_sid()?].contains(&owner.as_str()))
}

/// # Safety
///
/// `sid` must point to a SID.
unsafe fn text_of(sid: PSID) -> io::Result<String> {
    let mut text = ptr::null_mut();
    // SAFETY: the text ends in a NUL, and is ours to free.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|index| *text.add(index)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

fn user_sid() -> io::Result<String> {
    // Room for a `TOKEN_USER` and the longest SID after it.
    let (mut token, mut user) = (ptr::null_mut(), [0usize; 16]);
    // SAFETY: each call writes only to the place that it is given. The SID lies within `user`.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closed_on_return = owned(token)?;
        check(GetTokenInformation(token, TokenUser, user.as_mut_ptr().cast(), size_of_val(&user) as u32, &mut 0))?;
        text_of((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}
